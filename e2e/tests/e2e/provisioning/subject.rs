//! A pipeline's objects in PostgreSQL, provisioned as the controllers do it, without a cluster or a worker.

use serde_json::{Value, json};
use tailrace_control::{
    Applied, Change, DropPublication, DropRole, DropSlot, PasswordCheck, Preflight, Problem, Publication, Reason, Role,
    Slot, SlotState, Task, new_password,
};
use tailrace_e2e::{Database, Kafka, Manifest, eventually};
use tailrace_spec::{
    Owner, PipelineSpec, SlotName,
    runtime::{PostgresEndpoint, Secret},
    secrets::Secrets,
};

pub const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')";

pub struct Subject {
    pub owner: Owner,
    pub spec: PipelineSpec,
    pub password: Secret,
    pub admin: PostgresEndpoint,
    pub slot: Option<SlotState>,
    pub manifest: Manifest,
    pub check: PasswordCheck,
}

impl Subject {
    /// The smallest pipeline for the table `t`, with `patch` merged into its spec.
    pub fn new(db: &Database, patch: Value) -> Self {
        let manifest = Manifest::new(db, &Kafka::shared(), &["t"]).spec(patch);
        let spec: PipelineSpec = serde_json::from_value(manifest.pipeline["spec"].clone()).unwrap();
        let (owner, admin) = (Owner::new("", "shop", manifest.name()), endpoint(&spec, &db.url()));
        Self { owner, spec, password: new_password(), admin, slot: None, manifest, check: PasswordCheck::default() }
    }

    pub fn logging_in(self, url: &str) -> Self {
        Self { admin: endpoint(&self.spec, url), ..self }
    }

    pub fn edit(&mut self, patch: Value) {
        self.manifest = self.manifest.clone().spec(patch);
        self.spec = serde_json::from_value(self.manifest.pipeline["spec"].clone()).unwrap();
    }

    pub fn tables(&mut self, tables: Value) -> &mut Self {
        self.edit(json!({"tables": tables}));
        self
    }

    pub fn role(&self) -> String {
        self.owner.role_name()
    }

    pub fn publication(&self) -> String {
        self.spec.publication_spec().unwrap().name(&self.owner)
    }

    pub fn slot_name(&self) -> SlotName {
        self.spec.slot_spec(&self.owner.name).unwrap().name(&self.owner)
    }

    pub async fn connect(&self) -> Result<tailrace_control::Database, Problem> {
        tailrace_control::Database::connect(&self.admin).await
    }

    /// One pass. A problem stops a first provisioning, and is only reported afterwards.
    pub async fn pass(&mut self) -> (Vec<Change>, Option<Problem>) {
        let mut tally = Tally { first: self.slot.is_none(), changes: Vec::new(), problem: None };
        match self.connect().await {
            Ok(db) => self.slot = self.apply_each(&db, &mut tally).await.or(self.slot),
            Err(problem) => tally.problem = Some(problem),
        }
        (tally.changes, tally.problem)
    }

    async fn apply_each(&self, db: &tailrace_control::Database, tally: &mut Tally) -> Option<SlotState> {
        let (Self { owner, spec, password, .. }, publication) = (self, &self.publication());
        tally.add(Preflight { spec, topic_prefix: "p", publication }.apply(db).await)?;
        tally.add(
            Role { owner, name: &self.role(), password, check: Some(&self.check), spec, publication }.apply(db).await,
        )?;
        tally.add(Publication { owner, name: publication, spec: &spec.publication_spec()? }.apply(db).await)?;
        let spec = &spec.slot_spec(&owner.name)?;
        tally.add(Slot { owner, name: &self.slot_name(), spec, known: self.slot }.apply(db).await)
    }

    /// Passes until nothing waits. Returns the changes, and the problem that remains.
    pub async fn settle(&mut self) -> (Vec<Change>, Option<Problem>) {
        let mut all = Vec::new();
        let problem = eventually("provisioning to stop waiting", async || {
            let (changes, problem) = self.pass().await;
            all.extend(changes);
            match problem {
                Some(problem) if problem.reason.is_waiting() => Err(problem.into()),
                other => Ok(other),
            }
        })
        .await;
        (all, problem)
    }

    /// Provisions without a problem, checks that a second pass changes nothing, and returns the summaries.
    pub async fn provision(&mut self) -> Vec<String> {
        let (changes, problem) = self.settle().await;
        assert_eq!(problem, None);
        assert_eq!(self.pass().await, (Vec::new(), None), "the second pass");
        changes.into_iter().map(|change| change.summary).collect()
    }

    /// Expects a problem whose message holds each of `words`.
    pub async fn refused(&mut self, reason: Reason, words: &[&str]) -> Problem {
        let problem = self.settle().await.1.unwrap_or_else(|| panic!("expected {reason} for {:?}", self.spec.tables));
        assert_eq!(problem.reason, reason, "{problem}");
        assert!(words.iter().all(|word| problem.message.contains(word)), "{words:?} in {problem}");
        problem
    }

    pub async fn delete(&mut self) {
        let (db, owner) = (self.connect().await.unwrap(), &self.owner);
        eventually("the deletion", async || {
            let problems = [
                DropSlot { owner, name: &self.slot_name() }.apply(&db).await.problem,
                DropPublication { owner, name: &self.publication() }.apply(&db).await.problem,
                DropRole { owner, name: &self.role() }.apply(&db).await.problem,
            ];
            problems.into_iter().flatten().try_for_each(|problem| Err(problem.into()))
        })
        .await;
        self.slot = None;
    }
}

struct Tally {
    first: bool,
    changes: Vec<Change>,
    problem: Option<Problem>,
}

impl Tally {
    fn add<T>(&mut self, applied: Applied<T>) -> Option<T> {
        self.changes.extend(applied.changes);
        self.problem = self.problem.take().or(applied.problem);
        applied.state.filter(|_| !self.first || self.problem.is_none())
    }
}

fn endpoint(spec: &PipelineSpec, url: &str) -> PostgresEndpoint {
    let mut secrets = Secrets::default();
    secrets.insert(&spec.source.postgres.secret_ref.as_ref().unwrap().name, [("uri".to_owned(), url.into())]);
    secrets.admin(&spec.source, None).unwrap()
}

/// Every slot, publication, mark and role of Tailrace's on a private server.
pub async fn objects(db: &Database) -> Vec<String> {
    db.column(
        "SELECT 'slot ' || slot_name FROM pg_replication_slots
        UNION ALL SELECT 'publication ' || pubname FROM pg_publication
        UNION ALL SELECT 'mark ' || oid FROM pg_largeobject_metadata
        UNION ALL SELECT 'role ' || rolname FROM pg_roles WHERE rolname LIKE 'tailrace%' ORDER BY 1",
    )
    .await
}

pub async fn assert_nothing_is_left(db: &Database) {
    assert_eq!(objects(db).await, [""; 0]);
}

pub async fn members(db: &Database) -> Vec<String> {
    db.column("SELECT relname FROM pg_publication_rel JOIN pg_class c ON c.oid = prrelid ORDER BY relname").await
}
