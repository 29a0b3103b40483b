-- A database as version 1 of the schema left it. Every later version must open it, so never edit this file.
CREATE TABLE hopgate_migrations (version INTEGER PRIMARY KEY);
INSERT INTO hopgate_migrations VALUES (1);
CREATE TABLE hopgate_requests (
  id TEXT PRIMARY KEY, kind TEXT NOT NULL, agent TEXT NOT NULL, instance TEXT, digest TEXT NOT NULL,
  detail TEXT NOT NULL, created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, state TEXT NOT NULL,
  votes TEXT NOT NULL, closed_by TEXT, reason TEXT);
CREATE INDEX hopgate_requests_by_digest ON hopgate_requests (digest);
CREATE INDEX hopgate_requests_by_state ON hopgate_requests (state, expires_at);
CREATE INDEX hopgate_requests_by_expiry ON hopgate_requests (expires_at);
CREATE TABLE hopgate_inputs (id TEXT PRIMARY KEY, bytes BYTEA NOT NULL);
CREATE TABLE hopgate_revocations (
  agent TEXT NOT NULL, instance TEXT, revoked_by TEXT NOT NULL, revoked_at BIGINT NOT NULL);
INSERT INTO hopgate_requests VALUES
  ('a', 'action', 'bot', 'job%0000%0025', 'digest-a', '{}', 1800000000000, 1800000900000, 'open', '["ana"]', NULL, NULL);
INSERT INTO hopgate_inputs VALUES ('a', $1);
INSERT INTO hopgate_revocations VALUES ('other', NULL, 'ana', 1800000000000);
