//! The CQL part: the blog of `tests/demo/cql.py`, on a real Cassandra node.

use anyhow::Result;
use shapegate_tests::Engine;

use crate::account::Account;
use crate::{Part, application};

pub struct Blog(Engine);

impl Blog {
    pub fn start() -> Result<Self> {
        Engine::start(&["cassandra"]).map(Self)
    }
}

impl Part for Blog {
    fn title(&self) -> &'static str {
        "Cassandra: a blog that stores each post by id and by author"
    }

    fn upstream(&self) -> String {
        self.0.upstream().to_owned()
    }

    fn map(&self) -> &'static str {
        "examples/cql.yaml"
    }

    fn run(&self, address: &str, account: &Account) -> Result<()> {
        application::run("cql", address, account)
    }
}
