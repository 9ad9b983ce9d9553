-- The relations $1 and all their partitions. $2 asks for columns and keys.
WITH RECURSIVE tree (oid, root) AS (
    SELECT oid, oid FROM unnest($1) oid
    UNION ALL
    SELECT i.inhrelid, tree.root FROM tree
    JOIN pg_inherits i ON i.inhparent = tree.oid
    JOIN pg_class child ON child.oid = i.inhrelid AND child.relispartition
)
SELECT c.oid::bigint, tree.root::bigint, n.nspname AS schema, c.relname AS name, c.relkind AS kind,
    c.relpersistence = 'p' AS logged, c.relreplident AS identity,
    pg_get_userbyid(c.relowner) AS owner, pg_has_role(c.relowner, 'USAGE') AS owned,
    ARRAY(SELECT relid::oid::bigint FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid) AS ancestors,
    ARRAY(
        SELECT json_build_object('name', attname, 'type_oid', atttypid::bigint, 'type_modifier', atttypmod,
            'generated', attgenerated)
        FROM pg_attribute WHERE $2 AND c.oid = tree.root AND attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum
    ) AS columns,
    ARRAY(
        SELECT json_build_object('primary', indisprimary, 'identity', indisreplident, 'immediate', indimmediate,
            'columns', key.columns)
        FROM pg_index, LATERAL (
            SELECT array_agg(attname ORDER BY position) AS columns, bool_and(attnotnull) AS not_null
            FROM unnest(indkey::int2[]) WITH ORDINALITY k (number, position)
            JOIN pg_attribute ON attrelid = indrelid AND attnum = k.number
            WHERE position <= indnkeyatts
        ) key
        WHERE $2 AND indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
            AND key.not_null
        ORDER BY indexrelid
    ) AS keys
FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY n.nspname, c.relname
