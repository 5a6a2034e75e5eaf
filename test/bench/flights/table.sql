CREATE TABLE flights (
    departure timestamp NOT NULL,
    delay integer NOT NULL,
    distance integer NOT NULL,
    origin text NOT NULL,
    destination text NOT NULL
);
