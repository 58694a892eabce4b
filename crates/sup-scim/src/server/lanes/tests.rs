use std::sync::mpsc;

use axum::http::Method;
use serde_json::{Value, json};
use sup_io::size::ByteSize;
use sup_store::Store;

use super::{Call, Database, Edits, Lanes, Problem, Pushes, Reply, Work, enter};

struct Server {
    lanes: Lanes,
    store: Store,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.store.folder());
    }
}

fn call(method: Method, path: &str, body: Value) -> Call {
    Call {
        method,
        base: String::new(),
        path: path.into(),
        parameters: json!({}),
        body: body.to_string().into(),
        max_size: ByteSize::mebibytes(16),
    }
}

fn replacing(path: &str, value: Value) -> Call {
    call(
        Method::PATCH,
        path,
        json!({"Operations": [{"op": "replace", "value": value}]}),
    )
}

impl Server {
    fn start(name: &str) -> Self {
        let folder = format!("sup-lanes-{}-{name}", std::process::id());
        let store = Store::at(std::env::temp_dir().join(folder));
        std::fs::create_dir_all(store.state_dir()).unwrap();
        Database::create(&store).unwrap();
        let pushes = Pushes::new(mpsc::sync_channel(1).0);
        let lanes = Lanes::new(Database::open(&store).unwrap(), pushes).unwrap();
        Self { lanes, store }
    }

    fn add_user(&self, name: &str) -> String {
        match self
            .lanes
            .answer(&call(Method::POST, "Users", json!({"userName": name})))
        {
            Ok(Reply::Created { location, .. }) => location,
            _ => panic!("{name} was not created"),
        }
    }
}

#[test]
fn a_deactivation_and_a_lookup_need_neither_lane_of_the_costly() {
    let server = Server::start("brief");
    let users = Vec::from_iter((0..400).map(|it| server.add_user(&format!("u{it}"))));
    let search = |filter: &str| call(Method::POST, "Users/.search", json!({"filter": filter}));
    let briefly =
        |call: &Call| (server.lanes).attempt(call, &enter(&server.lanes.brief), &Work::brief());

    assert!(briefly(&replacing(&users[0], json!({"active": false}))).is_ok());
    let lookup = search(r#"userName eq "U7" or userName eq "u300" or externalId eq "x""#);
    assert!(matches!(briefly(&lookup), Ok(Reply::Found(it)) if it["totalResults"] == 2));
    for costly in [
        search(r#"userName sw "u""#),
        call(Method::GET, "Users", Value::Null),
        replacing(&users[0], json!({"title": "x".repeat(100_000)})),
    ] {
        assert!(matches!(briefly(&costly), Err(Problem::NotBrief)));
        assert!(server.lanes.answer(&costly).is_ok());
    }
}

#[test]
fn a_request_that_was_overtaken_undoes_no_deactivation_and_takes_no_name() {
    let server = Server::start("overtaken");
    let (ann, bo) = (server.add_user("ann"), server.add_user("bo"));
    for (slow, fast) in [
        (
            replacing(&ann, json!({"title": "T"})),
            replacing(&ann, json!({"active": false})),
        ),
        (
            replacing(&ann, json!({"userName": "cy"})),
            replacing(&bo, json!({"userName": "CY"})),
        ),
        (
            replacing(&ann, json!({"title": "T"})),
            call(Method::DELETE, &ann, Value::Null),
        ),
    ] {
        let (database, mut edits) = (enter(&server.lanes.changes), Edits::default());
        assert!(slow.answer(&database, &Work::default(), &mut edits).is_ok());
        assert!(server.lanes.answer(&fast).is_ok());
        assert!(matches!(database.commit(&edits), Err(Problem::Overtaken)));
    }
}
