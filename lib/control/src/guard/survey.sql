-- Any role may run this. Columns that only newer servers have are read through JSON.
WITH sessions AS (SELECT * FROM pg_stat_activity),
wal AS (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END AS position),
me AS (SELECT * FROM pg_roles WHERE rolname = current_user)
SELECT json_build_object(
  'version', current_setting('server_version_num')::int / 10000,
  'server_id', extract(epoch FROM pg_postmaster_start_time()) || ':' || current_setting('port'),
  'position', position,
  'role', current_user,
  'may_drop', rolsuper OR rolreplication
    OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')),
  'server_cap', nullif(pg_size_bytes(current_setting('max_slot_wal_keep_size')), -1),
  'idle_timeout', extract(epoch FROM nullif(current_setting('idle_replication_slot_timeout', true), '0')::interval),
  'most_retained', (SELECT greatest(max(position - restart_lsn), 0) FROM pg_replication_slots),
  'slots', ARRAY(
    SELECT json_build_object(
      'name', slot_name, 'restart_lsn', restart_lsn, 'confirmed_lsn', confirmed_flush_lsn, 'active', active,
      'wal_status', wal_status, 'invalidation_reason', j -> 'invalidation_reason',
      'failover', (j ->> 'failover')::bool IS TRUE,
      'inactive_for', extract(epoch FROM now() - (j ->> 'inactive_since')::timestamptz),
      'xmin_age', greatest(age(s.catalog_xmin), age(s.xmin)),
      'consumer', (
        SELECT json_build_object(
          'role', r.rolname, 'superuser', r.rolsuper,
          'may_end', me.rolsuper OR NOT r.rolsuper
            AND (pg_has_role(r.oid, 'USAGE') OR pg_has_role('pg_signal_backend', 'USAGE')))
        FROM sessions JOIN pg_roles r ON r.oid = usesysid WHERE pid = active_pid))
    FROM pg_replication_slots s, to_jsonb(s) j
    WHERE database = current_database() AND slot_name = ANY ($1)),
  -- A writer in any database keeps every logical slot from moving.
  'oldest_writer', (
    SELECT json_build_object(
      'xid', xid::text::bigint, 'pid', pid, 'role', coalesce(role, ''), 'database', coalesce(database, ''),
      'open_for', extract(epoch FROM now() - began))
    FROM (SELECT backend_xid, pid, usename, datname, xact_start FROM sessions WHERE backend_xid IS NOT NULL
          UNION ALL
          SELECT transaction, NULL, owner, database, prepared FROM pg_prepared_xacts) w (xid, pid, role, database, began)
    ORDER BY age(xid) DESC LIMIT 1),
  'awaited_slots', coalesce(current_setting('synchronized_standby_slots', true), ''),
  -- A physical sender belongs to no database. A standby that is away leaves its slot.
  'standbys', ARRAY(
    SELECT json_build_object(
      'name', coalesce(s.slot_name, sender.application_name), 'slot', s.slot_name, 'connected', sender.pid IS NOT NULL,
      'catalog_xmin_age', age(s.catalog_xmin),
      'syncing', EXISTS (
        SELECT FROM sessions a
        WHERE a.datid IS NOT NULL AND a.usesysid = sender.usesysid
          AND (a.application_name LIKE '%slotsync worker' OR a.application_name = sender.application_name)))
    FROM (SELECT * FROM sessions WHERE datid IS NULL AND pid IN (SELECT pid FROM pg_stat_replication)) sender
    FULL JOIN (SELECT * FROM pg_replication_slots WHERE slot_type = 'physical') s ON s.active_pid = sender.pid
    WHERE s.temporary IS NOT TRUE AND (sender.pid IS NOT NULL OR s.restart_lsn IS NOT NULL)
      AND coalesce(sender.application_name, '') !~ '^(pg_basebackup|pg_receivewal|barman_)'
    ORDER BY s.slot_name, sender.application_name)
)::text
FROM wal, me
