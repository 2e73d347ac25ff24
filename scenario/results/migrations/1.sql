CREATE TABLE test_cases (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    suite_id TEXT,
    priority TEXT NOT NULL,
    status TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    updated_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE test_case_suites (
    test_case_id TEXT NOT NULL REFERENCES test_cases,
    suite_id TEXT NOT NULL,
    PRIMARY KEY (test_case_id, suite_id)
) WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    rejudges INTEGER REFERENCES runs,
    finished REAL,
    interrupted INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);

CREATE TABLE procedures (
    hash TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    position INTEGER NOT NULL,
    test_case_id TEXT NOT NULL REFERENCES test_cases,
    reference TEXT NOT NULL,
    target TEXT NOT NULL COLLATE NOCASE,
    combination TEXT NOT NULL,
    project TEXT NOT NULL,
    outcome TEXT NOT NULL,
    procedure_hash TEXT NOT NULL,
    attempted INTEGER NOT NULL DEFAULT 0,
    claimed_by TEXT,
    claimed_at REAL,
    record TEXT NOT NULL,
    UNIQUE (run_id, position)
);

CREATE INDEX results_of_test_case ON results (test_case_id, run_id);

CREATE INDEX results_of_reference ON results (reference, run_id);

CREATE INDEX attempts ON results (target, test_case_id, combination, project, run_id) WHERE attempted;

-- The key is one integer so that the table needs no index, and storing a step writes one page.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    result_id INTEGER AS (id >> 32),
    number INTEGER AS (id & 0xFFFFFFFF),
    record TEXT NOT NULL,
    long_output BLOB
);
