//! Against PostgreSQL.

use orogen_testkit::servers::{Postgres, Tunnel};

use super::scenarios::*;
use super::{GATE, PEERS, Site, Tool, keeps_the_secret, mentions};

fn site(port: u16, schema: &str) -> Site {
    let connection = format!("conn_str = \"postgres://admin:s3cret@127.0.0.1:{port}/postgres\"");
    Site::new("pg", format!("schema_name = {schema:?}"), connection)
}

#[test]
fn shares_states_and_locks_with_both_peers() {
    let Some(server) = Postgres::start() else { return };
    // Whoever starts has no row to lock yet.
    for (index, peer) in PEERS.into_iter().enumerate() {
        take_turns(&site(server.port, &format!("theirs{index}")), peer, false);
        take_turns(&site(server.port, &format!("Ours {index}")), peer, true);
    }
    share_workspaces(&site(server.port, "spaces"), Tool::Terraform);
}

#[test]
fn loses_nothing_to_rivals_or_a_kill() {
    let Some(server) = Postgres::start() else { return };
    twenty_applies_lose_no_update(&site(server.port, "crowd"));
    if a_killed_apply_is_recovered_elsewhere(&site(server.port, "killed"), false).is_some() {
        assert_eq!(server.query("SELECT left(name, 8) FROM killed.orogen_journal"), "pending-\n");
    }
    never_overwrite(&site(server.port, "rivals"));

    // One state's first apply does not hold up another's.
    let first = site(server.port, "first").desk();
    let held = first.hold(Tool::Orogen, 1, &[]);
    site(server.port, "second").desk().apply(Tool::Orogen, 1).succeeds();
    held.finish().succeeds();

    let tunnel = Tunnel::plain(server.port);
    let desk = site(tunnel.address.port(), "cut").desk();
    let held = desk.hold(Tool::Orogen, 1, &["-lock=false"]);
    tunnel.cut();
    held.finish().succeeds();
    let held = desk.hold(Tool::Orogen, 2, &[]);
    tunnel.cut();
    mentions(held.finish().exits(1), "it ended with the connection");
}

#[test]
fn honours_tls_modes_the_environment_and_a_prepared_database() {
    let Some(server) = Postgres::start() else { return };
    let port = server.port;
    let init = |connection: &str| {
        let site = Site::new("pg", "", "").with_variable("PGPASSWORD", "s3cret").with_variable("PGUSER", "admin");
        site.with_variable("PG_CONN_STR", format!("port={port} dbname=postgres {connection}")).checkout(GATE).init(&[])
    };
    // The certificate is for 127.0.0.1 and not for localhost.
    init("host=127.0.0.1 sslmode=verify-full sslrootcert=authority.pem").succeeds();
    init("host=localhost hostaddr=127.0.0.1 sslmode=verify-ca sslrootcert=authority.pem").succeeds();
    mentions(
        init("host=localhost hostaddr=127.0.0.1 sslmode=verify-full sslrootcert=authority.pem").exits(1),
        "not valid for name",
    );
    mentions(init("host=127.0.0.1 sslmode=require sslrootcert=client.pem").exits(1), "UnknownIssuer");
    mentions(init("host=127.0.0.1 sslrootcert=system").exits(1), "UnknownIssuer");
    mentions(init("host=127.0.0.1 sslrootcert=system sslmode=require").exits(1), "needs sslmode=verify-full");
    init("host=127.0.0.1 sslmode=verify-full sslrootcert=server.pem").succeeds();
    let site = Site::new("pg", "", "").with_variable("SSL_CERT_FILE", "authority.pem");
    let connection = format!("postgres://admin:s3cret@127.0.0.1:{port}/postgres?sslmode=verify-full");
    site.with_variable("PG_CONN_STR", connection).checkout(GATE).init(&[]).succeeds();
    keeps_the_secret(mentions(init("host=127.0.0.1 password=not-s3cret").exits(1), "password authentication failed"));

    server.query(
        "CREATE ROLE ci LOGIN PASSWORD 's3cret'; CREATE SCHEMA given; REVOKE ALL ON SCHEMA public FROM PUBLIC; \
         CREATE TABLE given.kept (id serial PRIMARY KEY, name text UNIQUE, data text); \
         GRANT USAGE ON SCHEMA given TO ci; GRANT ALL ON given.kept, given.kept_id_seq TO ci",
    );
    let connection = format!("conn_str = \"postgres://ci:s3cret@127.0.0.1:{port}/postgres?sslmode=disable\"");
    let desk = Site::new("pg", "schema_name = \"given\"\ntable_name = \"kept\"", connection).desk();
    assert_eq!(desk.apply(Tool::Orogen, 1).succeeds().text().matches("kept on this machine only").count(), 1);
    assert_eq!(server.query("SELECT name, data::json->'serial' FROM given.kept"), "default|1\n");
}

#[test]
fn a_role_that_may_only_read_the_states_can_plan() {
    let Some(server) = Postgres::start() else { return };
    site(server.port, "team").desk().apply(Tool::Orogen, 1).succeeds();
    server.query(
        "CREATE ROLE reader LOGIN PASSWORD 's3cret'; ALTER ROLE reader SET default_transaction_read_only = on; \
         REVOKE ALL ON SCHEMA public FROM PUBLIC; GRANT USAGE ON SCHEMA team TO reader; GRANT SELECT ON team.states TO reader",
    );
    let connection = format!("conn_str = \"postgres://reader:s3cret@127.0.0.1:{}/postgres\"", server.port);
    let desk = Site::new("pg", "schema_name = \"team\"", connection).desk();
    let plan = ["plan", "-detailed-exitcode", "-var=round=1", "-lock=false"];
    for args in [&plan[..], &["output"], &["state", "list"], &["workspace", "list"]] {
        let text = desk.run(args).succeeds().text();
        assert!(!text.contains("Warning"), "{text}");
    }
    desk.plan(Tool::Orogen, 1).succeeds();
}
