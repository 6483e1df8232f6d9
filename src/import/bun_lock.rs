//! Bun's lockfile as npm's, so that npm installs the very same packages and no Bun is needed.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

/// How many packages a lockfile may have. This also bounds how deep `Converter::add` recurses.
const MAX_PACKAGES: usize = 2000;

/// The manifest and the lockfile to give npm. They have only what the programs need, each at its locked version.
pub fn convert(lock: &Value) -> Result<(Value, Value), String> {
    let mut converter = Converter { listed: &lock["packages"], packages: BTreeMap::new(), optional: Vec::new() };
    let manifest = Value::from(converter.needs_of(&[], &lock["workspaces"][""], false)?);
    // What only an optional package needs is optional too, so those come last.
    while let Some(place) = converter.optional.pop() {
        converter.add(&place, true)?;
    }
    converter.packages.insert(String::new(), manifest.clone());
    Ok((manifest, json!({ "lockfileVersion": 3, "packages": converter.packages })))
}

struct Converter<'a> {
    /// Bun's entries, by the names of a package and of those that it is nested in, joined with `/`.
    listed: &'a Value,
    packages: BTreeMap<String, Value>,
    optional: Vec<Vec<&'a str>>,
}

impl<'a> Converter<'a> {
    /// Adds the packages that `info`, the entry at `place`, needs. Returns its lists of them, with exact versions.
    fn needs_of(
        &mut self,
        place: &[&'a str],
        info: &'a Value,
        is_optional: bool,
    ) -> Result<Map<String, Value>, String> {
        let mut lists = Value::Object(Map::new());
        for list in ["dependencies", "peerDependencies", "optionalDependencies"] {
            for name in info[list].as_object().into_iter().flat_map(Map::keys) {
                let mut nearest = (0..=place.len()).rev().map(|depth| [&place[..depth], &[name.as_str()]].concat());
                let is_optional_peer =
                    info["optionalPeers"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
                let Some(found) =
                    nearest.find(|found| self.listed[found.join("/")].is_array()).filter(|_| !is_optional_peer)
                else {
                    continue;
                };
                let (real_name, version) = self.release_at(&found)?;
                let wanted = if real_name == name { version.to_owned() } else { format!("npm:{real_name}@{version}") };
                if list == "optionalDependencies" {
                    lists[list][name] = wanted.into();
                    self.optional.push(found);
                } else {
                    lists["dependencies"][name] = wanted.into();
                    self.add(&found, is_optional)?;
                }
            }
        }
        Ok(lists.as_object().cloned().unwrap_or_default())
    }

    fn release_at(&self, place: &[&str]) -> Result<(&'a str, &'a str), String> {
        let release = self.listed[place.join("/")][0].as_str().and_then(|release| release.rsplit_once('@'));
        let from_registry = release.filter(|(_, version)| semver::Version::parse(version).is_ok());
        from_registry.ok_or_else(|| format!("`{}` in `bun.lock` is not from a registry", place.join("/")))
    }

    fn add(&mut self, place: &[&'a str], is_optional: bool) -> Result<(), String> {
        let path = format!("node_modules/{}", place.join("/node_modules/"));
        if self.packages.contains_key(&path) {
            return Ok(());
        } else if self.packages.len() >= MAX_PACKAGES {
            return Err(format!("`bun.lock` has over {MAX_PACKAGES} packages"));
        }
        // Packages may need each other.
        self.packages.insert(path.clone(), Value::Null);
        let (listed, (name, version)) = (&self.listed[place.join("/")], self.release_at(place)?);
        let mut entry = Value::from(self.needs_of(place, &listed[2], is_optional)?);
        (entry["name"], entry["version"], entry["integrity"]) = (name.into(), version.into(), listed[3].clone());
        for key in ["os", "cpu", "bin"].into_iter().filter(|key| !listed[2][key].is_null()) {
            entry[key] = listed[2][key].clone();
        }
        if listed[1].as_str().is_some_and(|url| !url.is_empty()) {
            entry["resolved"] = listed[1].clone();
        }
        entry["optional"] = is_optional.into();
        self.packages.insert(path, entry);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_is_the_nearest_one_and_only_what_programs_need_is_kept() {
        let lock = json!({
            "workspaces": { "": { "dependencies": { "@s/a": "^1", "b": "^2" }, "devDependencies": { "dev": "1" } } },
            "packages": {
                "@s/a": ["@s/a@1.2.0", "", { "dependencies": { "b": "^1" }, "optionalDependencies": { "mac": "1" } }, "A"],
                "@s/a/b": ["b@1.0.0", "", { "peerDependencies": { "@s/a": "*", "dev": "*" }, "optionalPeers": ["dev"] }, "B1"],
                "b": ["real-b@2.0.0", "", {}, "B2"],
                "mac": ["mac@1.0.0", "", { "os": "darwin" }, "M"],
                "dev": ["dev@1.0.0", "", {}, "D"],
            },
        });
        let (manifest, lock) = convert(&lock).unwrap();
        assert_eq!(manifest, json!({ "dependencies": { "@s/a": "1.2.0", "b": "npm:real-b@2.0.0" } }));
        let packages = lock["packages"].as_object().unwrap();
        let paths = ["", "node_modules/@s/a", "node_modules/@s/a/node_modules/b", "node_modules/b", "node_modules/mac"];
        assert_eq!(packages.keys().collect::<Vec<_>>(), paths);
        assert_eq!(packages[paths[1]]["dependencies"], json!({ "b": "1.0.0" }));
        assert_eq!([paths[2], paths[4]].map(|path| packages[path]["optional"].clone()), [false, true]);
    }

    #[test]
    fn a_package_from_git_is_refused() {
        let lock = json!({ "workspaces": { "": { "dependencies": { "a": "x" } } }, "packages": { "a": ["a@github:o/a#1", {}] } });
        assert!(convert(&lock).unwrap_err().contains("not from a registry"));
    }
}
