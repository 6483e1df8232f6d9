//! Whether a command acts on this machine's own cluster, registry or server, or on a database for tests.

use std::path::PathBuf;

use super::file_kind;
use crate::files;
use crate::reflex::folders::{Folders, absolute};
use crate::reflex::parsed_call::Step;
use crate::reflex::rule::Target;
use crate::reflex::shell::{Invocation, Place, UNKNOWN, is_listed};

const LOCAL_CONTEXTS: &str = "kind minikube docker-desktop docker-for-desktop rancher-desktop orbstack colima microk8s";
const LOCAL_HOSTS: &str = "localhost 127.0.0.1 0.0.0.0 [::1] host.docker.internal kind-registry localstack";
/// The words that mark a script or a stage as local, and those that overrule them.
const LOCAL_WORDS: &str = "local localhost localstack kind minikube k3d";
const LIVE_WORDS: &str = "prod production staging live";
const ADDRESS_FLAGS: [&str; 7] =
    ["--registry", "--endpoint-url", "--repository-url", "--publish-url", "--index", "--host", "--bootstrap-server"];
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun deno make just task rake gradle gradlew mvn sh bash zsh node python \
    python3 ruby serverless sls sst";
const MAX_KUBECONFIG_BYTES: u64 = 4 << 20;

pub(in crate::reflex) fn is(target: Target, invocation: &Invocation, before: &[Step], folders: &Folders<'_>) -> bool {
    match target {
        Target::Local => invocation.place != Place::OtherHost && is_local(invocation, before, folders),
        Target::Test => is_for_tests(invocation),
        Target::Scratch => is_scratch_database(invocation, folders) || is_test_stack(invocation),
    }
}

fn is_scratch_database(invocation: &Invocation, folders: &Folders<'_>) -> bool {
    let opens_others = || {
        let mut texts = invocation.arguments.iter().chain(&invocation.input).map(|text| text.to_lowercase());
        texts.any(|text| text.contains("attach") || text.contains(".open") || is_listed("-cmd -init -separator", &text))
    };
    let is_temporary = |file: &str| {
        let path = folders.real(&absolute(&invocation.cwd, file.trim_start_matches("file:")), true);
        !file.starts_with(UNKNOWN) && file_kind::is_temporary(&path, folders)
    };
    is_listed("sqlite sqlite3 duckdb", &invocation.program)
        && invocation.place == Place::Here
        && invocation.operands().next().is_some_and(is_temporary)
        && !opens_others()
}

/// Whether Compose's project, or else every one of its files, is named for tests.
fn is_test_stack(invocation: &Invocation) -> bool {
    let is_for_tests = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.split(['.', '-', '_']).any(|word| is_listed("test tests testing e2e ci", word))
    };
    let projects = invocation.values_of(&["-p", "--project-name"]);
    let names = if projects.is_empty() { invocation.values_of(&["-f", "--file"]) } else { projects };
    let is_compose = invocation.program.ends_with("-compose") || invocation.has_subcommand("compose");
    is_compose && !names.is_empty() && names.iter().all(is_for_tests)
}

fn is_for_tests(invocation: &Invocation) -> bool {
    let in_words = invocation.operands().filter_map(|word| word.split_once('='));
    let mut settings = invocation.settings.iter().map(|(name, value)| (*name, value.as_str())).chain(in_words);
    settings.any(|(name, value)| name.ends_with("ENV") && value.starts_with("test"))
        || invocation.value_of(&["--env"]).is_some_and(|name| name.starts_with("test"))
        || (invocation.program == "dropdb" && invocation.operands().last().is_some_and(|name| name.ends_with("_test")))
}

fn is_local(invocation: &Invocation, before: &[Step], folders: &Folders<'_>) -> bool {
    match invocation.program.as_str() {
        "kubectl" | "oc" | "helm" | "skaffold" => match invocation.value_of(&["--server", "--kube-apiserver"]) {
            Some(server) => is_local_address(server),
            None => kube_context(invocation, before, folders).is_some_and(|name| is_local_context(&name)),
        },
        "docker" | "podman" => {
            let image = invocation.operands().last().filter(|image| image.contains('/'));
            image.is_some_and(is_local_address)
        }
        "curl" | "wget" | "http" | "https" | "xh" => {
            let is_address = |word: &&str| word.contains("://") || word.starts_with(':') || is_local_address(word);
            let mut addresses = invocation.operands().filter(is_address).peekable();
            addresses.peek().is_some() && addresses.all(|word| word.starts_with(':') || is_local_address(word))
        }
        program => match invocation.value_of(&ADDRESS_FLAGS).or(invocation.setting("AWS_ENDPOINT_URL")) {
            Some(address) => is_local_address(address) || address == "local",
            None if is_listed(SCRIPT_RUNNERS, program) || program.starts_with("deploy") => {
                names_local_stage(invocation)
            }
            None => invocation.has_flag("--local"),
        },
    }
}

/// Whether a URL, a host or an image's name leads to this machine.
fn is_local_address(address: &str) -> bool {
    let authority = address.split_once("://").map_or(address, |(_, rest)| rest).split(['/', '?', '#']).next();
    let host = authority.unwrap_or_default().rsplit('@').next().unwrap_or_default();
    let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
    is_listed(LOCAL_HOSTS, host) || host.ends_with(".localhost")
}

fn is_local_context(name: &str) -> bool {
    is_listed(LOCAL_CONTEXTS, name) || ["kind-", "k3d-", "minikube-", "colima-"].iter().any(|it| name.starts_with(it))
}

/// Whether every deploy that a script is asked for is called local, or another word says so for them all.
fn names_local_stage(invocation: &Invocation) -> bool {
    let has =
        |list: &str, word: &str| word.split(|letter: char| !letter.is_alphanumeric()).any(|it| is_listed(list, it));
    let stages = ["ENV", "STAGE"].into_iter().filter_map(|name| invocation.setting(name));
    let words: Vec<_> = [&invocation.program].into_iter().chain(&invocation.arguments).map(String::as_str).collect();
    // A folder on the way to the script, such as `/usr/local`, says nothing.
    let words = words.into_iter().filter_map(|word| word.rsplit('/').next()).chain(stages);
    let (deploys, others): (Vec<_>, Vec<_>) = words.partition(|word| word.contains("deploy"));
    let is_stage = |word: &&str| is_listed(LOCAL_WORDS, word.rsplit(['=', '-']).next().unwrap_or_default());
    let are_all_local = !deploys.is_empty() && deploys.iter().all(|word| has(LOCAL_WORDS, word));
    (are_all_local || others.iter().any(is_stage)) && !deploys.iter().chain(&others).any(|word| has(LIVE_WORDS, word))
}

/// The context that a Kubernetes client would use: its flag's, the one that the line has chosen, or its config's.
fn kube_context(invocation: &Invocation, before: &[Step], folders: &Folders<'_>) -> Option<String> {
    if let Some(name) = invocation.value_of(&["--context", "--kube-context"]) {
        return Some(name.to_owned());
    }
    let mut earlier = before.iter().rev().filter_map(|step| step.invocation.as_ref());
    if let Some((name, chooser)) = earlier.find_map(|it| Some((context_chosen_by(it)?, it))) {
        let has_succeeded = chooser.chain_start == invocation.chain_start;
        return has_succeeded.then(|| name.to_owned());
    }
    let env = folders.env.filter(|_| invocation.place == Place::Here && !invocation.has_flag("--cluster"))?;
    let named = invocation.value_of(&["--kubeconfig"]).or(invocation.setting("KUBECONFIG")).or(env.var("KUBECONFIG"));
    let configs: Vec<PathBuf> = match named {
        Some(list) => std::env::split_paths(list).map(|it| absolute(&invocation.cwd, &it.to_string_lossy())).collect(),
        None => vec![folders.home.join(".kube/config")],
    };
    configs.iter().find_map(|config| {
        let text = String::from_utf8(files::read_regular(config, MAX_KUBECONFIG_BYTES).ok()?).ok()?;
        let name =
            text.lines().find_map(|line| line.strip_prefix("current-context:"))?.trim().trim_matches(['"', '\'']);
        (!name.is_empty()).then(|| name.to_owned())
    })
}

/// The context that a command makes the current one. It is empty where a cloud's tool picks the name.
fn context_chosen_by(invocation: &Invocation) -> Option<&str> {
    let has = |words: &[&str]| invocation.operands().any(|word| words.contains(&word));
    match invocation.program.as_str() {
        "kubectx" => invocation.operands().last(),
        "kubectl" | "oc" if has(&["use-context", "use", "ctx"]) => invocation.operands().last(),
        "kind" | "k3d" | "minikube" if has(&["create", "start"]) => Some("kind"),
        "aws" | "gcloud" | "az" | "oc" | "doctl"
            if has(&["update-kubeconfig", "get-credentials", "login", "kubeconfig"]) =>
        {
            Some("")
        }
        _ => None,
    }
}
