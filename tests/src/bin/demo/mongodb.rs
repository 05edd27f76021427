//! The MongoDB part: the shop of `tests/demo/mongodb.py`, on a real mongod.

use anyhow::Result;
use shapegate_tests::Engine;

use crate::account::Account;
use crate::{Part, application};

pub struct Shop(Engine);

impl Shop {
    pub fn start() -> Result<Self> {
        Engine::start(&["mongodb"]).map(Self)
    }
}

impl Part for Shop {
    fn title(&self) -> &'static str {
        "MongoDB: a shop with customers, products and orders"
    }

    fn upstream(&self) -> String {
        self.0.upstream().to_owned()
    }

    fn map(&self) -> &'static str {
        "examples/mongodb.yaml"
    }

    fn run(&self, address: &str, account: &Account) -> Result<()> {
        application::run("mongodb", address, account)
    }
}
