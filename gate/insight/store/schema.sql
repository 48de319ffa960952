-- Times are milliseconds since 1970. In the store of a report they are places in the source.
CREATE TABLE IF NOT EXISTS positions (log VARCHAR, part INT, next BIGINT, skipped BIGINT);
CREATE TABLE IF NOT EXISTS origin (cluster VARCHAR);

-- One gate in one environment. Nothing is ever added up across streams.
CREATE TABLE IF NOT EXISTS streams (stream INT, environment VARCHAR, "group" VARCHAR, log VARCHAR);
CREATE TABLE IF NOT EXISTS rules (stream INT, time BIGINT, pack VARCHAR, version VARCHAR, description VARCHAR);
CREATE TABLE IF NOT EXISTS happenings (
    stream INT, time BIGINT, type VARCHAR, severity VARCHAR, message VARCHAR, version VARCHAR,
    subject VARCHAR, since BIGINT);

-- From tallies.
CREATE TABLE IF NOT EXISTS profiles (profile VARCHAR, body VARCHAR);
CREATE TABLE IF NOT EXISTS counts (
    stream INT, time BIGINT, source VARCHAR, profile VARCHAR, of_reading BOOLEAN, count BIGINT);
CREATE TABLE IF NOT EXISTS uncut (stream INT, source VARCHAR, time BIGINT, records BIGINT, defective BIGINT);
CREATE TABLE IF NOT EXISTS windows (
    stream INT, source VARCHAR, number BIGINT, time BIGINT, records BIGINT, defective BIGINT,
    is_closed BOOLEAN, is_change BOOLEAN);

-- From defect events. A signature is all that many of them have in common.
CREATE TABLE IF NOT EXISTS signatures (
    signature UBIGINT, environment VARCHAR, "group" VARCHAR, version VARCHAR, id VARCHAR,
    rule VARCHAR, result VARCHAR, cause VARCHAR, severity VARCHAR, action VARCHAR, message VARCHAR,
    kind VARCHAR, profile VARCHAR, topic VARCHAR);
CREATE TABLE IF NOT EXISTS defects (
    signature UBIGINT, time BIGINT, part INT, "offset" BIGINT, reading INT, key VARCHAR,
    source VARCHAR, fields VARCHAR);
