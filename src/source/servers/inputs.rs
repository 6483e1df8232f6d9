//! What a registry's entry asks the user for, as a pack's options and secrets.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::manifest::{Manifest, OptionInput, SecretInput, template};
use crate::sys::credentials;

/// A variable, a header or an argument, or a part of one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    pub name: String,
    /// What it is fixed to, with a `{name}` for each of `variables`.
    pub value: Option<String>,
    pub variables: IndexMap<String, Input>,
    pub default: Option<Value>,
    pub description: Option<String>,
    pub choices: Vec<String>,
    pub format: String,
    pub is_required: bool,
    pub is_secret: bool,
    pub is_repeated: bool,
    #[serde(rename = "type")]
    pub kind: String,
    pub value_hint: Option<String>,
}

impl Input {
    /// Declares it under `name`, and returns the reference to it. `flag` goes before each of its values.
    pub fn declare(&self, manifest: &mut Manifest, name: &str, flag: Option<&str>) -> String {
        let name = name.trim_start_matches('-').replace(|mark: char| !mark.is_ascii_alphanumeric() && mark != '-', "_");
        let choices = (!self.choices.is_empty()).then(|| format!("One of: {}", self.choices.join(", ")));
        let description =
            Some(crate::text::join(self.description.iter().chain(&choices), " ")).filter(|it| !it.is_empty());
        if self.holds_secret(&name) {
            let secret = SecretInput { title: None, description, required: (!self.is_required).then_some(false) };
            manifest.secrets.entry(name.clone()).or_insert(secret);
            return format!("${{secrets.{name}}}");
        }
        let default = match &self.default {
            default if flag.is_some() && self.format == "boolean" => {
                Some(default.as_ref().map_or(self.is_required, |on| *on == true || *on == "true").into())
            }
            Some(default) => Some(default.clone()),
            None => (!self.is_required).then(|| "".into()),
        };
        let (multiple, flag, path) = (self.is_repeated, flag.map(str::to_owned), self.format == "filepath");
        let option = OptionInput { title: None, description, default, multiple, flag, path };
        manifest.options.entry(name.clone()).or_insert(option);
        format!("${{options.{name}}}")
    }

    /// Whether it is marked as a secret or named like one. Publishers do not always mark a token.
    fn holds_secret(&self, name: &str) -> bool {
        let is_plain_text =
            self.default.is_none() && self.choices.is_empty() && ["", "string"].contains(&&*self.format);
        self.is_secret || (is_plain_text && credentials::is_named_so(name))
    }

    /// The template of a variable or a header.
    pub fn template(&self, manifest: &mut Manifest) -> String {
        match &self.value {
            Some(value) => self.fill_value(manifest, value),
            None => self.declare(manifest, &self.name, None),
        }
    }

    /// The template for `value`. Many entries mark the whole as a secret, and declare no variable for the `{name}` in it.
    fn fill_value(&self, manifest: &mut Manifest, value: &str) -> String {
        let names = value.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.0));
        let secret = || Input {
            is_secret: true,
            is_required: self.is_required,
            description: self.description.clone(),
            ..Input::default()
        };
        let implied = names
            .filter(|name| self.is_secret && template::is_identifier(name))
            .map(|name| (name.to_owned(), secret()));
        fill(manifest, value, &implied.chain(self.variables.clone()).collect())
    }

    /// The words of an argument. One of a launcher's that has no value is a bare flag.
    pub fn words(&self, manifest: &mut Manifest, is_launchers: bool) -> Vec<String> {
        let flag = Some(self.name.as_str()).filter(|_| self.kind == "named");
        let name = flag.or(self.value_hint.as_deref()).or(Some(&*self.name).filter(|name| !name.is_empty()));
        let name = name.unwrap_or("argument");
        let value = match &self.value {
            Some(value) => self.fill_value(manifest, value),
            None if is_launchers && flag.is_some() && self.default.is_none() && self.value_hint.is_none() => {
                return vec![template::escape(name)];
            }
            None if self.holds_secret(name) => self.declare(manifest, name, None),
            None => return vec![self.declare(manifest, name, flag)],
        };
        let may_be_empty = |name: &str| {
            manifest.secrets.get(name).is_some_and(|secret| secret.required == Some(false))
                || manifest.options.get(name).is_some_and(|option| option.default == Some("".into()))
        };
        let is_optional = template::references(&value).any(|reference| match reference {
            template::Reference::Secret(name) | template::Reference::Option(name) => may_be_empty(name),
            _ => false,
        });
        match flag.map(template::escape) {
            // As one word, the flag is left out with its value.
            Some(flag) if is_optional => {
                vec![format!("{flag}{}{value}", if flag.starts_with("--") { "=" } else { "" })]
            }
            flag => flag.into_iter().chain([value]).collect(),
        }
    }
}

/// `written` as a template, in which each `{name}` of `variables` is declared. Any other stays as it is.
pub fn fill(manifest: &mut Manifest, written: &str, variables: &IndexMap<String, Input>) -> String {
    let mut parts = written.split('{');
    let (mut filled, mut literal) = (String::new(), parts.next().unwrap_or_default().to_owned());
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((name, variables.get(name)?, rest))) {
            Some((name, input, rest)) => {
                filled.push_str(&template::escape(literal.trim_end_matches('$')));
                filled.push_str(
                    &input.value.as_deref().map_or_else(|| input.declare(manifest, name, None), template::escape),
                );
                literal = rest.to_owned();
            }
            None => literal.extend(["{", part]),
        }
    }
    filled + &template::escape(&literal)
}
