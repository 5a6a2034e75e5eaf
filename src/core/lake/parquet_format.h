/* The numbers that Parquet's parquet.thrift and Thrift's compact protocol define. */
#pragma once

#define HOLO_PARQUET_MAGIC "PAR1"

/* Parquet counts from 1970, and PostgreSQL from 2000. */
#define HOLO_PARQUET_EPOCH_DAYS 10957

/* A field of type TRUE or FALSE has no body. In a list, either names a boolean of one byte. */
typedef enum HoloThriftType {
    HOLO_THRIFT_STOP = 0,
    HOLO_THRIFT_TRUE = 1,
    HOLO_THRIFT_FALSE = 2,
    HOLO_THRIFT_I8 = 3,
    HOLO_THRIFT_I16 = 4,
    HOLO_THRIFT_I32 = 5,
    HOLO_THRIFT_I64 = 6,
    HOLO_THRIFT_DOUBLE = 7,
    HOLO_THRIFT_BINARY = 8,
    HOLO_THRIFT_LIST = 9,
    HOLO_THRIFT_SET = 10,
    HOLO_THRIFT_MAP = 11,
    HOLO_THRIFT_STRUCT = 12,
    HOLO_THRIFT_UUID = 13,
} HoloThriftType;

typedef enum HoloParquetPhysical {
    HOLO_PARQUET_BOOLEAN = 0,
    HOLO_PARQUET_INT32 = 1,
    HOLO_PARQUET_INT64 = 2,
    HOLO_PARQUET_INT96 = 3,
    HOLO_PARQUET_FLOAT = 4,
    HOLO_PARQUET_DOUBLE = 5,
    HOLO_PARQUET_BYTE_ARRAY = 6,
    HOLO_PARQUET_FIXED_BYTES = 7,
} HoloParquetPhysical;

typedef enum HoloParquetRepetition {
    HOLO_PARQUET_REQUIRED = 0,
    HOLO_PARQUET_OPTIONAL = 1,
    HOLO_PARQUET_REPEATED = 2,
} HoloParquetRepetition;

/* The older annotations, which writers give beside the logical type. */
typedef enum HoloParquetConverted {
    HOLO_CONVERTED_NONE = -1,
    HOLO_CONVERTED_UTF8 = 0,
    HOLO_CONVERTED_MAP = 1,
    HOLO_CONVERTED_MAP_KEY_VALUE = 2,
    HOLO_CONVERTED_LIST = 3,
    HOLO_CONVERTED_ENUM = 4,
    HOLO_CONVERTED_DECIMAL = 5,
    HOLO_CONVERTED_DATE = 6,
    HOLO_CONVERTED_TIME_MILLIS = 7,
    HOLO_CONVERTED_TIME_MICROS = 8,
    HOLO_CONVERTED_TIMESTAMP_MILLIS = 9,
    HOLO_CONVERTED_TIMESTAMP_MICROS = 10,
    HOLO_CONVERTED_UINT_8 = 11,
    HOLO_CONVERTED_UINT_16 = 12,
    HOLO_CONVERTED_UINT_32 = 13,
    HOLO_CONVERTED_UINT_64 = 14,
    HOLO_CONVERTED_INT_8 = 15,
    HOLO_CONVERTED_INT_16 = 16,
    HOLO_CONVERTED_INT_32 = 17,
    HOLO_CONVERTED_INT_64 = 18,
    HOLO_CONVERTED_JSON = 19,
    HOLO_CONVERTED_BSON = 20,
    HOLO_CONVERTED_INTERVAL = 21,
} HoloParquetConverted;

/* The field ids of the union LogicalType. */
typedef enum HoloParquetLogical {
    HOLO_LOGICAL_NONE = 0,
    HOLO_LOGICAL_STRING = 1,
    HOLO_LOGICAL_MAP = 2,
    HOLO_LOGICAL_LIST = 3,
    HOLO_LOGICAL_ENUM = 4,
    HOLO_LOGICAL_DECIMAL = 5,
    HOLO_LOGICAL_DATE = 6,
    HOLO_LOGICAL_TIME = 7,
    HOLO_LOGICAL_TIMESTAMP = 8,
    HOLO_LOGICAL_INTERVAL = 9, /* reserved: files have only the converted type */
    HOLO_LOGICAL_INTEGER = 10,
    HOLO_LOGICAL_ALWAYS_NULL = 11,
    HOLO_LOGICAL_JSON = 12,
    HOLO_LOGICAL_BSON = 13,
    HOLO_LOGICAL_UUID = 14,
    HOLO_LOGICAL_FLOAT16 = 15,
} HoloParquetLogical;

/* The field ids of the union TimeUnit. */
typedef enum HoloParquetUnit {
    HOLO_PARQUET_MILLIS = 1,
    HOLO_PARQUET_MICROS = 2,
    HOLO_PARQUET_NANOS = 3,
} HoloParquetUnit;

/* The field ids of the union ColumnOrder. */
typedef enum HoloParquetOrder {
    HOLO_PARQUET_NO_ORDER = 0,
    HOLO_PARQUET_TYPE_ORDER = 1,
    HOLO_PARQUET_IEEE_754_ORDER = 2,
    HOLO_PARQUET_INT96_ORDER = 3,
} HoloParquetOrder;

typedef enum HoloParquetEncoding {
    HOLO_PARQUET_PLAIN = 0,
    HOLO_PARQUET_PLAIN_DICTIONARY = 2,
    HOLO_PARQUET_RLE = 3,
    HOLO_PARQUET_BIT_PACKED = 4,
    HOLO_PARQUET_DELTA_BINARY_PACKED = 5,
    HOLO_PARQUET_DELTA_LENGTH_BYTE_ARRAY = 6,
    HOLO_PARQUET_DELTA_BYTE_ARRAY = 7,
    HOLO_PARQUET_RLE_DICTIONARY = 8,
    HOLO_PARQUET_BYTE_STREAM_SPLIT = 9,
} HoloParquetEncoding;

typedef enum HoloParquetCodec {
    HOLO_PARQUET_UNCOMPRESSED = 0,
    HOLO_PARQUET_SNAPPY = 1,
    HOLO_PARQUET_GZIP = 2,
    HOLO_PARQUET_LZO = 3,
    HOLO_PARQUET_BROTLI = 4,
    HOLO_PARQUET_LZ4_HADOOP = 5,
    HOLO_PARQUET_ZSTD = 6,
    HOLO_PARQUET_LZ4_RAW = 7,
} HoloParquetCodec;

typedef enum HoloParquetPageType {
    HOLO_PARQUET_DATA_PAGE = 0,
    HOLO_PARQUET_INDEX_PAGE = 1,
    HOLO_PARQUET_DICTIONARY_PAGE = 2,
    HOLO_PARQUET_DATA_PAGE_V2 = 3,
} HoloParquetPageType;
