//! What a task's words and a change's files say about its risk, its fields, and whether a person must see it.

use crate::state::roster::Role;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    None,
    Auth,
    Money,
    Data,
}

const AUTH_WORDS: &str = "auth, authentication, authorization, authorisation, session, token, jwt, cookie, oauth, \
    password, 2fa, mfa, csrf, permission, role check, middleware guard, api key, secret, login, log in, sign in, sso, saml";
const MONEY_WORDS: &str =
    "payment, checkout, price, pricing, subscription, invoice, refund, webhook, billing, stripe, charge";
const DATA_WORDS: &str = "migration, schema, backfill, production data, pii";
/// Before one of `SCREEN_PARTS`, these name a screen and no logic.
const SCREENS: [&str; 4] = ["checkout", "login", "log in", "sign in"];
const SCREEN_PARTS: [&str; 7] = ["form", "button", "page", "screen", "text", "style", "link"];
/// `drop` and `truncate` have innocent senses, so they count only beside one of these.
const STORED_THINGS: &str = "table, column, database, index, row, record, collection";

/// In code, `token` and `session` are too common to tell anything.
const AUTH_CODE: &str = "jwt, oauth, csrf, bcrypt, argon2, password, api key, apikey, access token, bearer, set cookie";
const MONEY_CODE: &str = "stripe, payment, refund, invoice, webhook";
const DATA_CODE: &str = "drop table, drop column, alter table, truncate table, delete from";
const AUTH_PATHS: &str = "auth, authentication, authorization, oauth, jwt, session, permission, csrf, rbac, password";
const MONEY_PATHS: &str = "payment, price, pricing, billing, invoice, refund, webhook, stripe, subscription";
const DATA_PATHS: &str = "migration, migrate, backfill, schema sql, schema prisma, schema rb";

const DELIVERY_PATHS: &str = "github workflow, gitlab ci, circleci, ci, jenkinsfile, dockerfile, docker compose, \
    compose yaml, compose yml, deploy, deployment, terraform, tf, helm, k8s, vercel json, netlify toml, fly toml, \
    procfile, makefile, justfile, build rs, build gradle, cmakelists, webpack config, vite config, env, envrc, \
    husky, githooks";
const EMAIL_CODE: &str = "nodemailer, sendgrid, smtplib, send mail, send email, mailgun, lettre";
const DEPENDENCY_FILES: &str = "package json, package lock, yarn lock, pnpm lock, bun lock, cargo toml, cargo lock, \
    go mod, go sum, requirements txt, requirements dev, pyproject toml, poetry lock, uv lock, pipfile, gemfile, \
    composer json, composer lock, pom xml, csproj, packs toml, packs lock, gitmodules";

const INTERFACE_PATHS: &str = "tsx, jsx, css, scss, vue, svelte, html, astro";
const SEO_PATHS: &str = "sitemap, robots, feed, rss, seo, head, layout, page, post, content, product, mdx, html, astro";
const PERF_PATHS: &str = "shader, glsl, scene, canvas, animation, image, model, product, tsx, jsx, vue, svelte, css";
const TEST_PATHS: &str = "test, spec, e2e";
const CONTRACT_PATHS: &str = "api, schema, proto, openapi, graphql, d ts";

/// A text as lower-case words, each between spaces, so that a phrase can be looked for whole.
pub struct Phrases(String);

impl Phrases {
    pub fn of(text: &str) -> Self {
        let (mut spaced, mut previous) = (String::from(" "), ' ');
        for character in text.chars().filter(|character| !matches!(character, '\'' | '’')) {
            let is_letter = character.is_alphanumeric();
            if (!is_letter || character.is_uppercase() && previous.is_lowercase()) && !spaced.ends_with(' ') {
                spaced.push(' ');
            }
            spaced.extend(character.to_lowercase().filter(|_| is_letter));
            previous = character;
        }
        Self(spaced + " ")
    }

    /// The first of a list, separated by commas, that is here in the singular or the plural.
    pub fn find<'l>(&self, list: &'l str) -> Option<&'l str> {
        list.split(", ").find(|phrase| ["", "s"].iter().any(|end| self.0.contains(&format!(" {phrase}{end} "))))
    }

    pub fn has(&self, list: &str) -> bool {
        self.find(list).is_some()
    }

    pub fn starts_with(&self, list: &str) -> bool {
        list.split(", ").any(|phrase| self.0.starts_with(&format!(" {phrase} ")))
    }
}

impl Risk {
    pub fn of_task(task: &str) -> Self {
        let screens = SCREENS.iter().flat_map(|screen| SCREEN_PARTS.map(|part| format!(" {screen} {part}")));
        let harmless = screens.chain([" git checkout".to_owned()]);
        let words = Phrases(harmless.fold(Phrases::of(task).0, |text, phrase| text.replace(&phrase, " ")));
        let destroys = (words.has("drop, truncate, migrate, purge, wipe, delete") && words.has(STORED_THINGS))
            || (words.has("column") && words.has("table, database"));
        Self::first([words.has(AUTH_WORDS), words.has(MONEY_WORDS), words.has(DATA_WORDS) || destroys])
    }

    fn first(found: [bool; 3]) -> Self {
        [Self::Auth, Self::Money, Self::Data].into_iter().zip(found).find(|(_, is)| *is).map_or(Self::None, |it| it.0)
    }

    pub fn or(self, other: Self) -> Self {
        if self == Self::None { other } else { self }
    }
}

pub fn is_test(path: &str) -> bool {
    Phrases::of(path).has(TEST_PATHS)
}

/// The difference between two commits.
pub struct Change {
    pub files: Vec<String>,
    pub patch: String,
}

impl Change {
    /// Those of prose files are left out.
    fn changed_lines(&self) -> impl Iterator<Item = &str> {
        let mut is_prose = false;
        self.patch.lines().filter(move |line| {
            if line.starts_with("diff --git ") {
                is_prose = [".md", ".rst", ".adoc"].iter().any(|ending| line.ends_with(ending));
            }
            !is_prose && line.starts_with(['+', '-']) && !line.starts_with("+++ ") && !line.starts_with("--- ")
        })
    }

    fn code(&self) -> Phrases {
        Phrases::of(&self.changed_lines().collect::<String>())
    }

    fn file_with(&self, list: &str) -> Option<&String> {
        self.files.iter().find(|path| Phrases::of(path).has(list))
    }

    pub fn risk(&self) -> Risk {
        let code = self.code();
        let classes = [(AUTH_PATHS, AUTH_CODE), (MONEY_PATHS, MONEY_CODE), (DATA_PATHS, DATA_CODE)];
        Risk::first(classes.map(|(paths, words)| self.file_with(paths).is_some() || code.has(words)))
    }

    pub fn is_large(&self) -> bool {
        let is_logic =
            |path: &&String| !is_test(path) && !Phrases::of(path).has("md, txt, json, toml, yaml, yml, lock");
        self.files.iter().filter(is_logic).count() > 1
            || self.changed_lines().count() > 150
            || self.file_with(CONTRACT_PATHS).is_some()
    }

    /// Whether it touches what this specialist knows about.
    pub fn concerns(&self, role: Role) -> bool {
        match role {
            Role::DesignReviewer => self.file_with(INTERFACE_PATHS).is_some(),
            Role::SeoReviewer => self.file_with(SEO_PATHS).is_some(),
            Role::PerfReviewer => self.file_with(PERF_PATHS).is_some(),
            Role::PaymentsReviewer => {
                self.file_with(MONEY_PATHS).or(self.file_with("cart, checkout, order")).is_some()
                    || self.code().has(MONEY_CODE)
            }
            _ => true,
        }
    }

    /// Why it must not be merged unseen: the escalate checklist, as far as a diff can answer it.
    pub fn escalation(&self, risk: Risk) -> Option<String> {
        let by_file = |list, what: &str| self.file_with(list).map(|path| format!("it changes {what} ({path})"));
        match risk {
            Risk::Auth => Some("it involves authentication, sessions or permissions".into()),
            Risk::Money => Some("it involves payments, prices or webhooks".into()),
            Risk::Data => Some("it involves a schema or stored data".into()),
            Risk::None => by_file(DELIVERY_PATHS, "deployment, CI or the build")
                .or_else(|| self.code().has(EMAIL_CODE).then(|| "it sends email".into()))
                .or_else(|| by_file(DEPENDENCY_FILES, "dependencies")),
        }
    }
}
