//! Plans to work on, and a shell that has the binary under its three names.

use super::{PACK, Run, Value, World};

/// The stores that need no server.
pub const STORES: [&str; 2] = ["files", "shared"];

/// Makes one test for each of the three stores from a function that takes a world and the store's name.
macro_rules! on_each_store {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use $crate::support::{World, postgres::Postgres};

            #[test]
            fn files() {
                super::$scenario(&World::linked(), "files");
            }

            #[test]
            fn shared() {
                super::$scenario(&World::linked(), "shared");
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                let (world, server) = (World::linked(), Postgres::start());
                world.pack("plan connect").args([server.url()]).ok();
                super::$scenario(&world, "postgres");
            }
        }
    )*};
}
pub(crate) use on_each_store;

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

/// The text under `key` in each element.
#[track_caller]
pub fn texts(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|element| text(&element[key])).collect()
}

impl World {
    /// A world with `pack`, `agent-pack` and `agentbook` on its PATH.
    pub fn linked() -> Self {
        let world = Self::new();
        world.link_names();
        world
    }

    pub fn link_names(&self) {
        self.link("@/bin/pack", PACK);
        self.pack("links").ok();
    }

    /// Starts the plan `id` from a manifest's text.
    #[track_caller]
    pub fn plan(&self, store: &str, id: &str, manifest: &str) {
        self.write("@/plan.yaml", manifest);
        self.pack(&format!("plan init --store {store} --create-id {id} --manifest @/plan.yaml")).ok();
    }

    /// Another person's machine, with a clone that `git clone` makes with these words.
    pub fn with_clone(words: &[&str]) -> Self {
        let world = Self::linked();
        std::fs::remove_dir_all(world.path(".git")).unwrap();
        Run::new(world.command("git")).args(["clone", "-q"]).args(words).args(["."]).ok();
        world
    }

    /// The `PLAN/t001` of each task that a command lists.
    #[track_caller]
    pub fn refs(&self, words: &str) -> Vec<String> {
        texts(&self.pack(words).json(), "ref")
    }
}
