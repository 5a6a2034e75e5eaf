"""Writes Parquet files with pyarrow, and says what pyarrow reads in any.

    parquet_oracle.py write FOLDER
    parquet_oracle.py expect FOLDER OUTPUT

For each FOLDER/NAME.parquet, the second makes OUTPUT/NAME.columns, the list of a CREATE TABLE, and
OUTPUT/NAME.copy, the rows in COPY's text format.
"""
import datetime
import decimal
import json
import math
import pathlib
import random
import struct
import sys
import uuid
from typing import Any, Callable, Optional

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

ROWS = 2500
DAY = 86400 * 10**6
DAYS_IN_400_YEARS = 146097
SCALAR_TYPES = {
    'bool': 'boolean', 'int8': 'smallint', 'uint8': 'smallint', 'int16': 'smallint',
    'uint16': 'integer', 'int32': 'integer', 'uint32': 'bigint', 'int64': 'bigint',
    'uint64': 'numeric(20,0)', 'halffloat': 'real', 'float': 'real', 'double': 'double precision',
    'string': 'text', 'null': 'text', 'date32[day]': 'date', 'extension<arrow.uuid>': 'uuid',
}


def sql_type(kind: pa.DataType) -> str:
    if types.is_list(kind) and not types.is_nested(kind.value_type):
        return sql_type(kind.value_type) + '[]'
    if types.is_nested(kind) or isinstance(kind, pa.JsonType):
        return 'jsonb'
    if types.is_decimal(kind):
        return f'numeric({kind.precision},{kind.scale})'
    if types.is_timestamp(kind):
        return 'timestamptz' if kind.tz else 'timestamp'
    if types.is_time(kind):
        return 'time'
    if types.is_binary(kind) or types.is_fixed_size_binary(kind):
        return 'bytea'
    return SCALAR_TYPES[str(kind)]


def time_text(microseconds: int) -> str:
    moment = datetime.datetime.min + datetime.timedelta(microseconds=microseconds)
    return moment.strftime('%H:%M:%S.%f').rstrip('0').rstrip('.')


def date_text(days: int, rest: str) -> str:
    cycles, days = divmod(days, DAYS_IN_400_YEARS)
    date = datetime.date(1970, 1, 1) + datetime.timedelta(days)
    year = date.year + 400 * cycles
    return f'{max(year, 1 - year):04}-{date:%m-%d}{rest}{"" if year > 0 else " BC"}'


def float_text(value: float, is_real: bool) -> str:
    if not math.isfinite(value) or not is_real:
        return json.dumps(value).removesuffix('.0')
    texts = (f'{value:.{digits}g}' for digits in range(1, 10))
    return next(text for text in texts if struct.pack('f', float(text)) == struct.pack('f', value))


def scalar_text(scalar: pa.Scalar) -> str:
    kind = scalar.type
    if types.is_date(kind):
        return date_text(scalar.value, '')
    if types.is_temporal(kind):
        time = scalar.value * 1000 // {'ms': 1, 'us': 1000, 'ns': 10**6}[kind.unit]
        if types.is_time(kind):
            return time_text(time)
        return date_text(time // DAY, f'T{time_text(time % DAY)}{"+00:00" if kind.tz else ""}')
    value = scalar.as_py()
    if isinstance(value, float):
        return float_text(value, kind != pa.float64())
    if isinstance(value, bytes):
        return '\\x' + value.hex()
    if isinstance(value, decimal.Decimal):
        return f'{value:f}'
    return json.dumps(value) if isinstance(value, bool) else str(value)


def json_text(scalar: pa.Scalar) -> str:
    kind = scalar.type
    if not scalar.is_valid:
        return 'null'
    if types.is_map(kind):
        pairs = [(scalar_text(pair[0]), pair[1]) for pair in scalar.values]
    elif types.is_struct(kind):
        pairs = list(scalar.items())
    elif types.is_list(kind):
        return '[' + ','.join(map(json_text, scalar.values)) + ']'
    else:
        text = scalar_text(scalar)
        is_number = types.is_integer(kind) or types.is_decimal(kind) or types.is_floating(kind)
        is_bare = types.is_boolean(kind) or isinstance(kind, pa.JsonType)
        return text if is_bare or (is_number and text[-1].isdigit()) else json.dumps(text)
    return '{' + ','.join(f'{json.dumps(key)}:{json_text(value)}' for key, value in pairs) + '}'


def element_text(scalar: pa.Scalar) -> str:
    if not scalar.is_valid:
        return 'NULL'
    return '"' + scalar_text(scalar).replace('\\', '\\\\').replace('"', '\\"') + '"'


def copy_texts(column: pa.ChunkedArray) -> list[str]:
    name = sql_type(column.type)
    escapes = str.maketrans({'\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r'})

    def text(scalar: pa.Scalar) -> str:
        if name.endswith('[]'):
            return '{' + ','.join(map(element_text, scalar.values)) + '}'
        return json_text(scalar) if name == 'jsonb' else scalar_text(scalar)

    return [text(scalar).translate(escapes) if scalar.is_valid else '\\N' for scalar in column]


def expect(folder: pathlib.Path, output: pathlib.Path) -> None:
    known: list[tuple[pa.Table, str]] = []
    for path in sorted(folder.glob('*.parquet')):
        table = pq.ParquetFile(path, coerce_int96_timestamp_unit='us',
                               arrow_extensions_enabled=True).read()
        if path.stem == 'map_no_value':
            # The format lets a map with no values read as a list, or as one with NULL values.
            table = table.set_column(1, table.column_names[1], table.column(0))
        columns = ', '.join(f'"{field.name}" {sql_type(field.type)}' for field in table.schema)
        (output / f'{path.stem}.columns').write_text(columns, encoding='utf-8')
        rows = next((rows for other, rows in known if other.equals(table)), None)
        if rows is None:
            rows = ''.join('\t'.join(row) + '\n' for row in zip(*map(copy_texts, table.columns)))
            known.append((table, rows))
        (output / f'{path.stem}.copy').write_text(rows, encoding='utf-8')


def scalar_kinds(chance: random.Random) -> dict[str, tuple[pa.DataType, Callable[[], Any]]]:
    def integer(low: int, high: int) -> Callable[[], int]:
        return lambda: chance.choice([low, high, 0, chance.randint(low, high),
                                      chance.randint(low, high) >> chance.randrange(64)])

    def number(digits: int, scale: int) -> Callable[[], decimal.Decimal]:
        units = integer(1 - 10**digits, 10**digits - 1)
        return lambda: decimal.Decimal(f'{units()}e-{scale}')

    def real() -> float:
        special = chance.choice([math.nan, math.inf, -math.inf, -0.0, 1e-7])
        return special if chance.random() < 0.3 else chance.gauss(0, 99)

    def text() -> str:
        return ''.join(chance.choices('ab "\\\n\x01{},é€😀', k=chance.randrange(9)))

    kinds = {f'{sign}int{bits}': (pa.type_for_alias(f'{sign}int{bits}'),
                                  integer(low, low + 2**bits - 1))
             for bits in (8, 16, 32, 64) for sign, low in (('', -2**(bits - 1)), ('u', 0))}
    return kinds | {
        'flag': (pa.bool_(), lambda: chance.random() < 0.3),
        'half': (pa.float16(), real),
        'single': (pa.float32(), real),
        'wide': (pa.float64(), real),
        'money': (pa.decimal128(9, 2), number(9, 2)),
        'ratio': (pa.decimal128(18, 18), number(18, 18)),
        'large': (pa.decimal128(38, 5), number(38, 5)),
        'huge': (pa.decimal256(76, 41), number(76, 41)),
        'day': (pa.date32(), integer(-2440588, 2145042905)),
        'time_ms': (pa.time32('ms'), integer(0, 86399999)),
        'time_ns': (pa.time64('ns'), integer(0, DAY * 1000 - 1)),
        'at_ms': (pa.timestamp('ms'), integer(-2440588 * DAY // 1000, 2**63 // 1000)),
        'at_us': (pa.timestamp('us', 'UTC'), integer(-2440588 * DAY, 2**63 - 2)),
        'at_ns': (pa.timestamp('ns'), integer(1 - 2**63, 2**63 - 1)),
        'words': (pa.string(), text),
        'bytes': (pa.binary(), lambda: chance.randbytes(chance.randrange(5))),
        'triple': (pa.binary(3), lambda: chance.randbytes(3)),
        'id': (pa.uuid(), lambda: uuid.UUID(int=chance.getrandbits(128)).bytes),
        'document': (pa.json_(), lambda: json.dumps({text(): [1, text(), None]})),
    }


def write_scalars(folder: pathlib.Path, chance: random.Random) -> None:
    columns = {name: pa.array([draw() if chance.randrange(10) else None for _ in range(ROWS)], kind)
               for name, (kind, draw) in scalar_kinds(chance).items()}
    table = pa.table(columns | {'nothing': pa.nulls(ROWS)})
    by_storage = {'INT32': 'DELTA_BINARY_PACKED', 'INT64': 'DELTA_BINARY_PACKED', 'BOOLEAN': 'RLE',
                  'BYTE_ARRAY': 'DELTA_BYTE_ARRAY'}

    def write(name: str, rows: pa.Table = table, **options: Any) -> None:
        pq.write_table(rows, folder / f'{name}.parquet', store_schema=False, **options)

    write('usual')
    schema = pq.ParquetFile(folder / 'usual.parquet').schema
    encodings = {column.name: by_storage.get(column.physical_type, 'BYTE_STREAM_SPLIT')
                 for column in schema} | {'bytes': 'DELTA_LENGTH_BYTE_ARRAY'}
    write('encoded', compression='brotli', compression_level=1, data_page_version='2.0',
          use_dictionary=False, column_encoding=encodings)
    write('fallback', compression='lz4', dictionary_pagesize_limit=500, write_batch_size=300,
          data_page_size=100, write_page_checksum=True, store_decimal_as_integer=True)
    times = table['at_ns'].slice(0, 200).cast(pa.timestamp('us'), safe=False)
    write('int96', pa.table({'at': times}), use_deprecated_int96_timestamps=True,
          compression='gzip')


def write_nested(folder: pathlib.Path, chance: random.Random) -> None:
    def maybe(value: Any) -> Optional[Any]:
        return value if chance.random() < 0.85 else None

    def some(draw: Callable[[], Any]) -> Optional[list[Any]]:
        return maybe([maybe(draw()) for _ in range(chance.randrange(4))])

    def column(kind: pa.DataType, storage: pa.DataType, draw: Callable[[], Any]) -> pa.Array:
        return pa.array([draw() for _ in range(120)], storage).cast(kind)

    def deep(leaf: pa.DataType) -> pa.DataType:
        return pa.struct([('a "b"', pa.list_(pa.list_(leaf))), ('c', leaf)])

    columns = {}
    for name, (kind, draw) in scalar_kinds(chance).items():
        plain = getattr(kind, 'storage_type', kind)
        columns[f'{name}_list'] = column(pa.list_(kind), pa.list_(plain), lambda: some(draw))
        columns[f'{name}_deep'] = column(
            deep(kind), deep(plain),
            lambda: maybe({'a "b"': some(lambda: some(draw)), 'c': maybe(draw())}))
    pairs = pa.map_(pa.int32(), pa.map_(pa.string(), pa.list_(pa.bool_())))
    columns['pairs'] = column(pairs, pairs, lambda: maybe(
        [(key, maybe([('k\n', some(lambda: True))])) for key in range(chance.randrange(3))]))
    pq.write_table(pa.table(columns), folder / 'nested.parquet', store_schema=False,
                   row_group_size=100, data_page_size=50, write_batch_size=40, compression='zstd')


def write_sorted(folder: pathlib.Path) -> None:
    """One row group of several segments, whose pages have tight bounds."""
    rows = range(140000)
    table = pa.table({'n': rows,
                      'name': [f'{row // 900:04}' if row % 9000 else None for row in rows],
                      'level': [math.nan if row == 70000 else row // 100 / 4 for row in rows]})
    pq.write_table(table, folder / 'sorted.parquet', write_page_index=True, data_page_size=30000)


def main() -> None:
    folder = pathlib.Path(sys.argv[2])
    if sys.argv[1] == 'expect':
        expect(folder, pathlib.Path(sys.argv[3]))
        return
    write_scalars(folder, random.Random(1))
    write_nested(folder, random.Random(2))
    write_sorted(folder)


if __name__ == '__main__':
    main()
