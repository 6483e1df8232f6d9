//! No two modules of one folder use each other, directly or by way of others. A module may use its own parent.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use super::repository::{modules, root};

type ModulePath = Vec<String>;

/// The paths in a `use` tree such as `a::{b, c::{self, d as e}}`.
fn expand(tree: &str) -> Vec<ModulePath> {
    let (mut paths, mut prefixes, mut current) = (Vec::new(), vec![ModulePath::new()], ModulePath::new());
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let names = piece.trim_end_matches(['{', '}', ',']).split(" as ").next().unwrap().split("::").map(str::trim);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        current.clone_from(prefixes.last().unwrap());
        current.extend(names.iter().cloned());
        if piece.ends_with('{') {
            prefixes.push(current.clone());
        } else if !names.is_empty() {
            paths.push(current.clone());
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// Each module with every path that it names, from the top of the crate.
struct Crate(BTreeMap<ModulePath, Vec<ModulePath>>);

impl Crate {
    fn read(sources: &BTreeMap<ModulePath, String>) -> Self {
        let named = Regex::new(r"(?m)^\s*(?:pub\S* )?use ([\w:{},\s]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
        let uses = |(module, code): (&ModulePath, &String)| {
            let written = named.captures_iter(code).flat_map(|found| expand(found.extract::<1>().1[0]));
            let absolute = written.filter_map(|path| {
                let is_child = sources.contains_key(&[&module[..], &path[..1]].concat());
                (is_child || ["crate", "super", "self"].contains(&&*path[0])).then(|| follow(module, &path))
            });
            (module.clone(), absolute.collect())
        };
        Self(sources.iter().map(uses).collect())
    }

    /// The module that defines what `path` names, through any re-exports.
    fn home(&self, path: &[String]) -> ModulePath {
        let depth = (0..=path.len()).rfind(|depth| self.0.contains_key(&path[..*depth])).unwrap_or(0);
        let mut imported = self.0.get(&path[..depth]).into_iter().flatten();
        match imported.find(|used| depth < path.len() && used.last() == path.get(depth) && !path.starts_with(used)) {
            Some(original) => self.home(original),
            None => path[..depth].to_vec(),
        }
    }

    /// The modules that can reach themselves through their siblings.
    fn in_circles(&self) -> Vec<String> {
        let mut links: BTreeMap<ModulePath, BTreeSet<ModulePath>> = BTreeMap::new();
        for (module, used) in self.0.iter().flat_map(|(module, paths)| paths.iter().map(move |path| (module, path))) {
            let used = self.home(used);
            if let Some(fork) = module.iter().zip(&used).position(|(ours, theirs)| ours != theirs) {
                links.entry(module[..=fork].to_vec()).or_default().insert(used[..=fork].to_vec());
            }
        }
        let reaches_itself = |start: &&ModulePath| {
            let (mut seen, mut ahead) = (BTreeSet::new(), vec![*start]);
            while let Some(module) = ahead.pop() {
                ahead.extend(links.get(module).into_iter().flatten().filter(|next| seen.insert(*next)));
            }
            seen.contains(start)
        };
        links.keys().filter(reaches_itself).map(|module| module.join("::")).collect()
    }
}

/// Where `path` leads from `module`.
fn follow(module: &[String], path: &[String]) -> ModulePath {
    let mut place = module.to_vec();
    for name in path {
        match &**name {
            "crate" => place.clear(),
            "super" => _ = place.pop(),
            "self" => {}
            _ => place.push(name.clone()),
        }
    }
    place
}

#[test]
fn there_are_none() {
    let source = |(_, file, lines): (String, std::path::PathBuf, Vec<String>)| {
        let file = file.strip_prefix(root().join("src")).unwrap().with_extension("");
        let module: ModulePath =
            file.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod").collect();
        (module, lines.join("\n").replace("r#", ""))
    };
    let is_test = |module: &ModulePath| ["tests", "properties"].contains(&&**module.last().unwrap());
    let sources = modules().into_iter().map(source).filter(|(module, _)| !is_test(module)).collect();
    assert_eq!(Crate::read(&sources).in_circles(), Vec::<String>::new());
}

#[test]
fn one_is_found_through_a_re_export() {
    let sources = [
        ("a", "pub use self::c::Thing;"),
        ("a/b", "use super::{Other, Thing};"),
        ("a/c", "fn f() { crate::a::d::g() }"),
        ("a/d", "use super::b::{self, h as i};"),
        ("a/e", "use super::b;"),
    ];
    let sources = sources.map(|(module, code)| (module.split('/').map(str::to_owned).collect(), code.to_owned()));
    assert_eq!(Crate::read(&sources.into()).in_circles(), ["a::b", "a::c", "a::d"]);
}
