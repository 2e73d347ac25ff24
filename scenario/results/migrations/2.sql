-- While a run has a journal: the number in its file's name, and how many of its bytes are in here.
ALTER TABLE runs ADD COLUMN journal INTEGER;

ALTER TABLE runs ADD COLUMN folded INTEGER NOT NULL DEFAULT 0;

ALTER TABLE runs ADD COLUMN log_hash TEXT;

CREATE UNIQUE INDEX runs_of_log ON runs (log_hash) WHERE log_hash IS NOT NULL;

ALTER TABLE results ADD COLUMN role TEXT NOT NULL DEFAULT 'case';

-- The position of an earlier result of the run that has this one's steps and capability.
ALTER TABLE results ADD COLUMN steps_of INTEGER;

DROP INDEX attempts;

CREATE INDEX results_of_case
ON results (test_case_id, target, combination, run_id, project, attempted);

CREATE TABLE contents (
    hash TEXT PRIMARY KEY,
    data BLOB NOT NULL
);
