//! Repositories that `github:acme/NAME` leads to, and teammates who share them.

use super::{SourceFolder, World, text};

impl World {
    /// The pack `name`, with a skill of that name, in a repository of its own.
    pub fn hosted(&self, name: &str) -> SourceFolder<'_> {
        self.repository(name);
        self.source_at(&format!("@/hub/acme/{name}"), name).skill(name)
    }

    pub fn repository(&self, name: &str) -> std::path::PathBuf {
        self.reach_hub_of(self);
        self.git(&self.root, &format!("init -q hub/acme/{name}"));
        self.path(&format!("@/hub/acme/{name}"))
    }

    fn reach_hub_of(&self, host: &Self) {
        self.git(
            &self.root,
            &format!("config --global url.file://{}/hub/.insteadOf https://github.com/", host.root.display()),
        );
    }

    /// Another machine, which trusts nobody, with this project's commits.
    pub fn teammate(&self) -> Self {
        let teammate = Self::untrusting();
        teammate.reach_hub_of(self);
        teammate.pull(self);
        teammate
    }

    /// Commits in `other`, and takes that.
    pub fn pull(&self, other: &Self) {
        other.commit(&other.project);
        super::Run::new(self.command("git")).args(["pull", "-q", "--no-rebase"]).args([&other.project]).ok();
    }

    /// `NAME VERSION` of each pack that is on.
    pub fn in_use(&self) -> Vec<String> {
        let list = self.pack("list").json();
        let on = list["packs"].as_array().unwrap().iter().filter(|pack| pack["status"] == "on");
        let mut all: Vec<_> = on.map(|pack| format!("{} {}", text(&pack["name"]), text(&pack["version"]))).collect();
        all.sort();
        all
    }
}

impl SourceFolder<'_> {
    /// Signs, commits and tags it. A tag of that name is moved.
    pub fn released(self, version: &str) -> Self {
        self.version(version).signed().tagged()
    }

    pub fn tagged(self) -> Self {
        self.world.commit(&self.path());
        self.world.git(&self.path(), &format!("tag -f v{}", text(&self.manifest["version"])));
        self
    }
}
