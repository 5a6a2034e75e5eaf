-- US flights of 2001, from the Bureau of Transportation Statistics by way of vega-datasets.
CREATE TABLE flights AS FROM read_parquet('flights-3m.parquet') LIMIT getvariable('rows');
