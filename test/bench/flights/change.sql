-- One row in 200 is updated and another deleted, all over the table.
UPDATE flights SET delay = delay + 5
WHERE (distance + extract(doy FROM departure) * 7 + extract(minute FROM departure)) % 200 = 0;
DELETE FROM flights
WHERE (distance + extract(doy FROM departure) * 7 + extract(minute FROM departure)) % 200 = 1;
