use serde::Deserialize;
use tailrace_postgres::quote;
use tailrace_spec::{Owner, PipelineSpec, runtime::Secret};
use tokio_postgres::types::Type;

use super::{
    grants::{self, Privilege},
    mark::Mark,
    password::PasswordCheck,
};
use crate::{Database, Plan, Problem, Reason, Server, Step, Task, preflight, step::Action};

/// The worker's own role: it may log in, replicate and read the captured tables.
pub struct Role<'a> {
    pub owner: &'a Owner,
    pub name: &'a str,
    pub password: &'a Secret,
    /// Without it, the password in use is neither tried nor changed.
    pub check: Option<&'a PasswordCheck>,
    pub spec: &'a PipelineSpec,
    /// The publication's name in PostgreSQL.
    pub publication: &'a str,
}

/// Drops the role if the owner created it.
pub struct DropRole<'a> {
    pub owner: &'a Owner,
    pub name: &'a str,
}

#[derive(Deserialize)]
struct Existing {
    comment: Option<String>,
    logs_in: bool,
    replicates: bool,
}

async fn existing(db: &Database, name: &str) -> Result<Option<Existing>, Problem> {
    const QUERY: &str = "
        SELECT shobj_description(oid, 'pg_authid') AS comment,
            rolcanlogin AND (rolvaliduntil < 'infinity') IS NOT TRUE AS logs_in,
            rolreplication OR pg_has_role(oid, to_regrole('rds_replication'), 'USAGE') IS TRUE AS replicates
        FROM pg_roles WHERE rolname::text = $1";
    Ok(db.select(QUERY, &[(&name, Type::TEXT)]).await?.pop())
}

fn mark(owner: &Owner, server: &Server) -> Mark {
    Mark { database: Some(server.database.clone()), ..Mark::of(owner) }
}

impl Existing {
    fn is_ours(&self, owner: &Owner, server: &Server) -> bool {
        Mark::read(self.comment.as_deref()) == Some(mark(owner, server))
    }
}

impl Task for Role<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        let server = db.server().await?;
        preflight::server::check(&server)?;
        let existing = existing(db, self.name).await?;
        let privileges = grants::observe(db, &server, self.name, Some((self.spec, self.publication))).await?;
        let ours = existing.as_ref().is_some_and(|role| role.is_ours(self.owner, &server));
        let wrong_password = match self.check {
            Some(check) if ours => check.is_refused(db, &server, self.name, self.password).await,
            _ => false,
        };
        Ok(self.decide(&server, existing.as_ref(), wrong_password, &privileges))
    }
}

impl Role<'_> {
    fn decide(
        &self,
        server: &Server,
        existing: Option<&Existing>,
        wrong_password: bool,
        privileges: &[Privilege],
    ) -> Plan<()> {
        let (name, role) = (self.name, quote::identifier(self.name));
        let mut plan = Plan::default();
        match existing {
            None if !server.creates_roles => {
                let message = format!("Role {} may not create the worker's role. {}", server.user, remedy(server));
                return Plan::refused(Problem::new(Reason::MissingPrivilege, message));
            }
            None => {
                // Managed services have rules of their own, so only trying can tell for certain.
                if !server.superuser && !server.has_rds_replication && (server.version < 16 || !server.replicates) {
                    let user = &server.user;
                    plan.warnings.push(format!("Role {user} may be refused a replication role. {}", remedy(server)));
                }
                plan.steps.push(self.create(server));
            }
            Some(existing) if !existing.is_ours(self.owner, server) => return Plan::refused(self.foreign(existing)),
            Some(existing) => {
                let mut repair = |what: &str, action| {
                    let step = Step::new(format!("{what} role {name}"), action);
                    plan.steps.push(step.repairing(true).or_else(remedy(server)));
                };
                if !existing.logs_in {
                    let sql = format!("ALTER ROLE {role} LOGIN VALID UNTIL 'infinity'");
                    repair("Restore the login of", Action::Sql(vec![sql]));
                } else if wrong_password {
                    repair("Set the password of", self.with_password(Vec::new()));
                }
                if !existing.replicates {
                    let sql = preflight::server::grant_replication(server, name);
                    repair("Restore replication to", Action::Sql(vec![sql]));
                }
                plan.state = Some(());
            }
        }
        grants::align(&mut plan, server, privileges, name, &self.spec.tables);
        grants::check_row_security(&mut plan, self.spec, privileges, name);
        plan
    }

    fn create(&self, server: &Server) -> Step {
        let role = quote::identifier(self.name);
        let mut sql = vec![
            format!("CREATE ROLE {role} LOGIN"),
            preflight::server::grant_replication(server, self.name),
            mark(self.owner, server).statement(&format!("ROLE {role}")),
        ];
        // Enforcing the cap means ending the worker's session, which a member of its role may do.
        if !server.signals_backends {
            sql.push(format!("GRANT {role} TO CURRENT_USER"));
        }
        Step::new(format!("Create role {}", self.name), self.with_password(sql)).or_else(remedy(server))
    }

    fn with_password(&self, statements: Vec<String>) -> Action {
        Action::SqlAndPassword { statements, role: self.name.into(), password: self.password.clone() }
    }

    fn foreign(&self, existing: &Existing) -> Problem {
        let (name, role) = (self.name, quote::identifier(self.name));
        let release = format!("DROP OWNED BY {role}; DROP ROLE {role}");
        match Mark::read(existing.comment.as_deref()) {
            Some(mark) => mark.taken(&format!("Role {name}"), &release),
            None => {
                let message = format!(
                    "Role {name} exists, and Tailrace did not create it. Give its login in replicationSecretRef to use \
                     it, or rename it."
                );
                Problem::new(Reason::NotOwned, message)
            }
        }
    }
}

/// What lets the admin make a replication role.
fn remedy(server: &Server) -> String {
    let user = quote::identifier(&server.user);
    let grant = match server.version {
        _ if server.has_rds_replication => {
            format!("Run: ALTER ROLE {user} CREATEROLE; GRANT rds_replication TO {user} WITH ADMIN OPTION;")
        }
        16.. => format!("Run: ALTER ROLE {user} CREATEROLE REPLICATION;"),
        _ => "Before PostgreSQL 16 that takes a superuser.".into(),
    };
    format!("{grant} Or have a replication role made for you, and give it in replicationSecretRef.")
}

impl Task for DropRole<'_> {
    type State = ();

    async fn plan(&self, db: &Database) -> Result<Plan<()>, Problem> {
        let Self { owner, name } = self;
        let server = db.server().await?;
        let mut plan = Plan::default();
        match existing(db, name).await? {
            Some(existing) if existing.is_ours(owner, &server) => {
                grants::align(&mut plan, &server, &grants::observe(db, &server, name, None).await?, name, &[]);
                let role = quote::identifier(name);
                let step = Step::transaction(format!("Drop role {name}"), [format!("DROP ROLE IF EXISTS {role}")]);
                let remedy =
                    format!("Have a superuser run, in each database where it has rights: DROP OWNED BY {role};");
                plan.steps.push(step.or_else(remedy));
            }
            Some(_) => plan.warnings.push(format!("Role {name} stays, since {owner} did not create it.")),
            None => {}
        }
        Ok(plan)
    }
}
