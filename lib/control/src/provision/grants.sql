-- What role $1 needs to read the tables $2 (and with $3, to connect), and what else it was granted in this database.
-- A role that does not exist yet holds what PUBLIC does.
WITH role AS (
    SELECT oid, coalesce(rolname, 'public') AS name, (rolsuper OR rolbypassrls) IS TRUE AS sees_all
    FROM (SELECT) one LEFT JOIN pg_roles ON rolname::text = $1
), granted AS (
    SELECT classid, objid FROM pg_shdepend, role
    WHERE refclassid = 'pg_authid'::regclass AND refobjid = role.oid AND deptype = 'a' AND objsubid = 0
        AND dbid IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
), objects (kind, schema, name, owner, acl, privilege, needed, held, grantable, filtered) AS (
    SELECT 'Database', NULL, datname, datdba, datacl, 'CONNECT', $3,
        has_database_privilege(role.name, d.oid, 'CONNECT'),
        has_database_privilege(d.oid, 'CONNECT WITH GRANT OPTION'), false
    FROM pg_database d, role WHERE datname = current_database()
    UNION ALL
    SELECT 'Schema', NULL, nspname, nspowner, nspacl, 'USAGE',
        n.oid IN (SELECT relnamespace FROM pg_class WHERE oid = ANY ($2)),
        has_schema_privilege(role.name, n.oid, 'USAGE'), has_schema_privilege(n.oid, 'USAGE WITH GRANT OPTION'), false
    FROM pg_namespace n, role
    UNION ALL
    SELECT 'Table', nspname, relname, relowner, relacl, 'SELECT', c.oid IN (SELECT unnest($2)),
        has_table_privilege(role.name, c.oid, 'SELECT'), has_table_privilege(c.oid, 'SELECT WITH GRANT OPTION'),
        relrowsecurity AND NOT role.sees_all
            AND (relforcerowsecurity OR pg_has_role(role.oid, relowner, 'USAGE') IS NOT TRUE)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, role
    WHERE c.oid IN (SELECT unnest($2) UNION SELECT objid FROM granted WHERE classid = 'pg_class'::regclass)
)
SELECT kind AS "on", schema, objects.name, pg_get_userbyid(owner) AS owner, needed, held, grantable, filtered
FROM objects, role
WHERE needed OR EXISTS (
    SELECT FROM aclexplode(acl)
    WHERE grantee = role.oid AND privilege_type = privilege AND pg_has_role(grantor, 'USAGE')
)
ORDER BY kind, schema, objects.name
