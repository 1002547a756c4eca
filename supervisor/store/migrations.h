// The tables of node.db: each entry takes it from one format to the next.
#pragma once

namespace splox {

// Never edit an entry that has been released: add one.
//
// `letters` holds the messages to actors. `arrivals` lists the runs that have events but no record,
// because they are being imported or deleted. `kept_runs` is explained in old_chats.h.
inline constexpr const char* kMigrations[] = {R"(
  CREATE TABLE node (id TEXT NOT NULL);
  INSERT INTO node VALUES (lower(hex(randomblob(6))));
  CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, spec BLOB NOT NULL, created_at INTEGER NOT NULL,
    whole INTEGER NOT NULL, wanted TEXT NOT NULL);
  CREATE UNIQUE INDEX sandboxes_by_name ON sandboxes (name) WHERE whole;
  CREATE TABLE runs (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, chat TEXT NOT NULL,
    sandbox_id TEXT NOT NULL, sandbox_name TEXT NOT NULL, request BLOB NOT NULL,
    parent TEXT NOT NULL, status TEXT NOT NULL, started_at INTEGER NOT NULL, finished_at INTEGER,
    tenant TEXT NOT NULL);
  CREATE INDEX runs_by_chat ON runs (chat, tenant);
  CREATE INDEX runs_by_end ON runs (finished_at);
  CREATE TABLE events (
    run TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (run, seq));
  CREATE TABLE node_events (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, tenant TEXT NOT NULL, sandbox TEXT NOT NULL,
    json TEXT NOT NULL);
  CREATE TABLE audit (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, tenant TEXT NOT NULL, sandbox TEXT NOT NULL,
    json TEXT NOT NULL);
  CREATE TABLE artifacts (
    id TEXT PRIMARY KEY, run TEXT NOT NULL, sandbox_name TEXT NOT NULL, name TEXT NOT NULL,
    bytes INTEGER NOT NULL, created_at INTEGER NOT NULL);
  CREATE TABLE images (
    name TEXT NOT NULL, id TEXT NOT NULL, replaced INTEGER NOT NULL, source TEXT NOT NULL,
    created_at INTEGER NOT NULL, image BLOB NOT NULL, PRIMARY KEY (name, id));
)",
                                              R"(
  ALTER TABLE sandboxes ADD disk TEXT NOT NULL DEFAULT '';
  UPDATE sandboxes SET disk = id;
  ALTER TABLE sandboxes ADD last_checkpoint INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE runs ADD follows TEXT NOT NULL DEFAULT '';
  UPDATE runs SET follows = coalesce((
    SELECT id FROM runs AS earlier WHERE chat = runs.chat AND tenant = runs.tenant
      AND number < runs.number ORDER BY number DESC LIMIT 1), '');
  CREATE INDEX runs_by_follows ON runs (follows);
  CREATE INDEX runs_by_sandbox ON runs (sandbox_id);
  CREATE TABLE checkpoints (
    disk TEXT PRIMARY KEY, sandbox_id TEXT NOT NULL, label TEXT NOT NULL, reason TEXT NOT NULL,
    created_at INTEGER NOT NULL, UNIQUE (sandbox_id, label));
  CREATE TABLE steps (
    run TEXT NOT NULL, step INTEGER NOT NULL, ended_with TEXT NOT NULL, went_on_from TEXT NOT NULL,
    PRIMARY KEY (run, step)) WITHOUT ROWID;
  CREATE TABLE arrivals (run TEXT PRIMARY KEY);
)",
                                              R"(
  ALTER TABLE sandboxes ADD note TEXT NOT NULL DEFAULT '';
  CREATE TABLE shares (
    sandbox_id TEXT NOT NULL, port INTEGER NOT NULL, token TEXT NOT NULL,
    PRIMARY KEY (sandbox_id, port));
)",
                                              R"(
  ALTER TABLE runs ADD memory TEXT NOT NULL DEFAULT '';
  UPDATE runs SET memory = sandbox_id;
  CREATE INDEX runs_by_memory ON runs (memory, chat);
  CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, run TEXT NOT NULL,
    seq INTEGER NOT NULL, role TEXT NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL);
  CREATE INDEX memories_by_scope ON memories (scope, run);
  CREATE TABLE remembered (
    scope TEXT NOT NULL, run TEXT NOT NULL, events INTEGER NOT NULL, PRIMARY KEY (scope, run));
  CREATE INDEX remembered_by_run ON remembered (run);
  CREATE VIRTUAL TABLE memory_index USING fts5(
    scope, text, content = memories, content_rowid = id,
    tokenize = 'porter unicode61 remove_diacritics 2');
  CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO memory_index (rowid, scope, text) VALUES (new.id, new.scope, new.text); END;
  CREATE TRIGGER memory_deleted AFTER DELETE ON memories BEGIN
    INSERT INTO memory_index (memory_index, rowid, scope, text)
      VALUES ('delete', old.id, old.scope, old.text); END;
  CREATE TRIGGER run_forgotten AFTER DELETE ON remembered BEGIN
    DELETE FROM memories WHERE scope = old.scope AND run = old.run; END;
  CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
    DELETE FROM remembered WHERE run = old.id; END;
)",
                                              R"(
  CREATE TABLE actors (
    name TEXT PRIMARY KEY, spec BLOB NOT NULL, sandbox_id TEXT NOT NULL, chat TEXT NOT NULL,
    halt TEXT NOT NULL, error TEXT NOT NULL);
  CREATE TABLE letters (
    id INTEGER PRIMARY KEY AUTOINCREMENT, actor TEXT NOT NULL, key TEXT NOT NULL,
    source TEXT NOT NULL, received_at INTEGER NOT NULL, status TEXT NOT NULL, run TEXT NOT NULL,
    restarts INTEGER NOT NULL, bytes INTEGER NOT NULL, start TEXT NOT NULL, message TEXT NOT NULL);
  CREATE INDEX letters_by_actor ON letters (actor);
  CREATE INDEX letters_by_age ON letters (received_at);
  CREATE UNIQUE INDEX letters_by_key ON letters (actor, key) WHERE key != '';
  CREATE INDEX open_letters ON letters (actor) WHERE status IN ('waiting', 'running');
  CREATE TABLE schedules (
    actor TEXT NOT NULL, rule TEXT NOT NULL, due INTEGER NOT NULL, PRIMARY KEY (actor, rule));
)",
                                              R"(
  CREATE TABLE harness_store (
    harness TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (harness, key));
  CREATE TABLE hook_answers (
    sandbox_id TEXT NOT NULL, key TEXT NOT NULL, answer TEXT NOT NULL, time INTEGER NOT NULL,
    PRIMARY KEY (sandbox_id, key));
  CREATE TABLE expiring_shares (
    sandbox_id TEXT NOT NULL, port INTEGER NOT NULL, token TEXT NOT NULL,
    expires_at INTEGER NOT NULL, PRIMARY KEY (sandbox_id, port, token));
  INSERT INTO expiring_shares SELECT sandbox_id, port, token, 0 FROM shares;
  DROP TABLE shares;
  ALTER TABLE expiring_shares RENAME TO shares;
  CREATE TABLE spent_keys (actor TEXT, key TEXT, PRIMARY KEY (actor, key)) WITHOUT ROWID;
  CREATE TRIGGER signed_letter_deleted AFTER DELETE ON letters
    WHEN old.key GLOB 'webhook:*:signed-body:*' BEGIN
    INSERT OR IGNORE INTO spent_keys VALUES (old.actor, old.key); END;
  CREATE TABLE download_links (
    token TEXT PRIMARY KEY, artifact TEXT NOT NULL, expires_at INTEGER NOT NULL);
  CREATE TABLE past_grants (
    tenant TEXT PRIMARY KEY, allow TEXT NOT NULL, routed INTEGER NOT NULL,
    debugging INTEGER NOT NULL);
  CREATE INDEX download_links_by_expiry ON download_links (expires_at);
  CREATE INDEX runs_by_sandbox_name ON runs (sandbox_name);
  CREATE INDEX audit_by_tenant ON audit (tenant);
  CREATE INDEX node_events_by_tenant ON node_events (tenant);
  CREATE TABLE expired_chats (
    chat TEXT NOT NULL, tenant TEXT NOT NULL, last_run INTEGER NOT NULL,
    PRIMARY KEY (chat, tenant));
  CREATE VIEW kept_runs AS SELECT * FROM runs WHERE NOT EXISTS (
    SELECT 1 FROM expired_chats AS expired
    WHERE expired.chat = runs.chat AND expired.tenant = runs.tenant AND runs.number <= last_run);
)",
                                              R"(
  ALTER TABLE past_grants ADD nested INTEGER NOT NULL DEFAULT 0;
  CREATE TABLE lost_grants (
    sandbox_id TEXT PRIMARY KEY, allow TEXT NOT NULL, routed INTEGER NOT NULL,
    debugging INTEGER NOT NULL, nested INTEGER NOT NULL);
  CREATE TABLE volumes (
    disk TEXT PRIMARY KEY, name TEXT NOT NULL, bytes INTEGER NOT NULL, created_at INTEGER NOT NULL,
    whole INTEGER NOT NULL);
  CREATE TABLE unsent_traces (
    ticket INTEGER PRIMARY KEY, run TEXT NOT NULL, first_event INTEGER NOT NULL);

  CREATE TABLE run_spending (
    run TEXT PRIMARY KEY, own TEXT NOT NULL, total TEXT NOT NULL) WITHOUT ROWID;
  CREATE TRIGGER first_event_deleted AFTER DELETE ON events WHEN old.seq = 0 BEGIN
    DELETE FROM run_spending WHERE run = old.run; END;
  CREATE TABLE spending (
    span INTEGER, start INTEGER, tenant TEXT, sandbox TEXT, agent TEXT, provider TEXT, model TEXT,
    requests INTEGER, unpriced_requests INTEGER, input_tokens INTEGER, output_tokens INTEGER,
    cache_read_tokens INTEGER, cache_write_tokens INTEGER, reasoning_tokens INTEGER,
    nanodollars INTEGER, PRIMARY KEY (span, start, tenant, sandbox, agent, provider, model)
  ) WITHOUT ROWID;
  CREATE TABLE tenant_spending (
    tenant TEXT, day INTEGER, nanodollars INTEGER NOT NULL, PRIMARY KEY (tenant, day)) WITHOUT ROWID;

  -- The requests of earlier runs are counted with their tokens, and with an unknown price. This
  -- table has their sums for each run and minute. A rewound run begins with copies.
  CREATE TABLE earlier AS SELECT run, time - time % 60000 AS start,
      seq < coalesce(rewound, 0) AS is_copy, count(*) AS requests,
      total(usage ->> 'input_tokens') AS input, total(usage ->> 'output_tokens') AS output,
      total(usage ->> 'cache_read_tokens') AS read, total(usage ->> 'cache_write_tokens') AS written,
      total(usage ->> 'reasoning_tokens') AS reasoning
    FROM (SELECT run, seq, coalesce(json ->> 'time', 0) AS time, json -> 'usage' AS usage FROM events
          WHERE type IN ('message', 'model.used') AND json LIKE '%"usage":{%' AND json_valid(json))
      LEFT JOIN (SELECT run, max(seq) AS rewound FROM events WHERE type = 'run.rewound'
                 GROUP BY run) USING (run)
    WHERE usage IS NOT NULL GROUP BY 1, 2, 3;
  WITH RECURSIVE below (top, run) AS (
      SELECT run, run FROM earlier
      UNION SELECT above.id, run FROM below JOIN runs ON runs.id = top
        JOIN runs AS above ON above.id = runs.parent),
    sums AS (
      SELECT top, is_own, printf(
        '{"requests":%d,"input_tokens":%d,"output_tokens":%d,"cache_read_tokens":%d,' ||
        '"cache_write_tokens":%d,"reasoning_tokens":%d}', total(requests), total(input),
        total(output), total(read), total(written), total(reasoning)) AS usage
      FROM below JOIN earlier USING (run)
        JOIN (SELECT 0 AS is_own UNION SELECT 1) ON NOT is_own OR run = top GROUP BY 1, 2)
  INSERT INTO run_spending
    SELECT top, max(iif(is_own, usage, '')), max(iif(is_own, '', usage)) FROM sums GROUP BY top;
  INSERT INTO spending
    SELECT 60000, start, tenant,
      iif(sandbox_name GLOB '_*', '(ephemeral)', replace(sandbox_name, '@' || tenant, '')),
      coalesce(who ->> 'agent', ''), coalesce(who ->> 'provider', ''), coalesce(who ->> 'model', ''),
      total(requests), total(requests), total(input), total(output), total(read), total(written),
      total(reasoning), 0
    FROM (SELECT *, (SELECT json FROM events WHERE run = id AND type = 'run.agent'
                       AND json_valid(json)) AS who
          FROM earlier JOIN runs ON id = run WHERE NOT is_copy AND sandbox_name != '_elsewhere@fleet')
    GROUP BY 2, 3, 4, 5, 6, 7;
  DROP TABLE earlier;
)"};

}  // namespace splox
