//! What a diff says about its risk, the reviewers that it needs, and whether a person must see it.

use crate::crew::task::phrases::Phrases;
use crate::crew::task::risk::Risk;
use crate::state::roster::Role;

const LARGE_LINES: usize = 150;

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

/// Whether the path names a test.
pub fn is_test(path: &str) -> bool {
    Phrases::of(path).has(TEST_PATHS)
}

/// The difference between two commits.
pub struct Diff {
    pub files: Vec<String>,
    pub patch: String,
}

impl Diff {
    /// The added and removed lines, except those of prose files.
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

    /// The first changed path that holds one of the phrases in `list`.
    fn file_with(&self, list: &str) -> Option<&String> {
        self.files.iter().find(|path| Phrases::of(path).has(list))
    }

    pub fn risk(&self) -> Risk {
        let code = self.code();
        let touches = |paths, words| self.file_with(paths).is_some() || code.has(words);
        if touches(AUTH_PATHS, AUTH_CODE) {
            Risk::Auth
        } else if touches(MONEY_PATHS, MONEY_CODE) {
            Risk::Money
        } else if touches(DATA_PATHS, DATA_CODE) {
            Risk::Data
        } else {
            Risk::None
        }
    }

    /// Whether it has logic in several files, has many lines, or changes an interface.
    pub fn is_large(&self) -> bool {
        let is_logic =
            |path: &&String| !is_test(path) && !Phrases::of(path).has("md, txt, json, toml, yaml, yml, lock");
        self.files.iter().filter(is_logic).count() > 1
            || self.changed_lines().count() > LARGE_LINES
            || self.file_with(CONTRACT_PATHS).is_some()
    }

    /// Whether it touches the field of the reviewer `role`.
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

    /// Why a person must see it before it merges, as far as the diff and its `risk` can tell.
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

#[cfg(test)]
impl Diff {
    /// A diff that adds `line` to each of `files`.
    pub fn adding(line: &str, files: &[&str]) -> Self {
        let patch = files.iter().map(|file| format!("diff --git a/{file} b/{file}\n+++ b/{file}\n+{line}\n"));
        Self { files: files.iter().map(ToString::to_string).collect(), patch: patch.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn risk_and_escalation_come_from_paths_and_code_but_not_prose() {
        for (file, line, risk, escalation) in [
            ("src/auth/mod.rs", "x", Risk::Auth, Some("it involves authentication, sessions or permissions")),
            ("src/a.js", "stripe.send()", Risk::Money, Some("it involves payments, prices or webhooks")),
            ("a.sql", "DROP TABLE x", Risk::Data, Some("it involves a schema or stored data")),
            ("Dockerfile", "x", Risk::None, Some("it changes deployment, CI or the build (Dockerfile)")),
            ("src/a.js", "sendMail(x)", Risk::None, Some("it sends email")),
            ("Cargo.toml", "x", Risk::None, Some("it changes dependencies (Cargo.toml)")),
            ("README.md", "Choose a password", Risk::None, None),
            ("src/lexer.rs", "let token = next();", Risk::None, None),
        ] {
            let diff = Diff::adding(line, &[file]);
            assert_eq!((diff.risk(), diff.escalation(diff.risk()).as_deref()), (risk, escalation), "{file}: {line}");
        }
    }
}
