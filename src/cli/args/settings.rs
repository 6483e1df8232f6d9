//! The arguments of `pack trust`, `pack secret` and `pack registry`.

use std::path::PathBuf;

use clap::Subcommand;

use super::parsers;
use crate::manifest::Name;

#[derive(Subcommand)]
pub enum Trust {
    /// Trust a publisher's key, or the CI of a repository or an organisation
    #[command(
        after_help = "Examples:\n  pack trust add acme acme.pub --for 'acme-*'\n  pack trust add acme github.com/acme"
    )]
    Add {
        /// What you want to call the publisher
        name: String,
        /// An ed25519 public key or its file, github:USER for an account's keys, or github.com/OWNER[/REPO] for CI
        #[arg(value_name = "SIGNER", required = true)]
        key: Vec<String>,
        /// Trust it only for packs whose name matches
        #[arg(long = "for", value_name = "PATTERN")]
        packs: Vec<String>,
    },
    /// Show the trusted and the revoked keys
    #[command(after_help = "Example:\n  pack trust list")]
    List,
    /// Stop trusting a key. What it signed stays installed
    #[command(after_help = "Example:\n  pack trust remove acme")]
    Remove {
        /// The publisher's name, a fingerprint, a key, a key's file or a CI identity
        which: String,
    },
    /// Distrust a key or an installed NAME@VERSION for good, and switch off what rests on it
    #[command(after_help = "Example:\n  pack trust revoke acme")]
    Revoke {
        /// The publisher's name, a fingerprint, a key, a key's file or a CI identity
        which: String,
    },
}

#[derive(Subcommand)]
pub enum Secret {
    /// Set or rotate a secret, from a hidden prompt, the environment or stdin
    #[command(
        after_help = "Examples:\n  pack secret set acme token\n  vault read -field=token acme | pack secret set acme token"
    )]
    Set {
        /// The pack, or PACK/NAME
        pack: String,
        /// The secret's name
        name: Option<String>,
        /// Set it for the global use, even if this project has its own
        #[arg(short, long)]
        global: bool,
    },
    /// Show which secrets are stored, and where
    #[command(after_help = "Example:\n  pack secret list")]
    List {
        /// Show only this pack's
        pack: Option<String>,
    },
    /// Delete a stored secret
    #[command(after_help = "Example:\n  pack secret remove acme token")]
    Remove {
        /// The pack, or PACK/NAME
        pack: String,
        /// The secret's name [default: all of the pack's]
        name: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Registry {
    /// Add a registry, a Claude marketplace or agentreflex's registry
    #[command(after_help = "Example:\n  pack registry add official github:anthropics/claude-plugins-official")]
    Add {
        /// What you want to call it
        #[arg(id = "registry_name", value_name = "NAME")]
        name: Name,
        /// A web address, a repository or a folder
        source: String,
        /// The public key that must sign its index [default: the one that signs it now]
        #[arg(long, value_name = "KEY|FILE")]
        key: Option<String>,
        /// The same, by its fingerprint
        #[arg(long, value_name = "FINGERPRINT")]
        trust: Option<String>,
    },
    /// Show the registries
    #[command(after_help = "Example:\n  pack registry list")]
    List,
    /// Forget a registry, and what it has revoked
    #[command(after_help = "Example:\n  pack registry remove acme")]
    Remove {
        /// The registry
        #[arg(id = "registry_name", value_name = "NAME")]
        name: String,
    },
    /// Write a signed index of a folder's packs, and of the sources in its registry.toml
    #[command(after_help = "Example:\n  pack registry build site --key ~/.ssh/registry")]
    Build {
        /// The registry's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// An OpenSSH ed25519 private key [env: AGENT_PACK_SIGNING_KEY holds the key itself]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// How long users accept this index
        #[arg(long, value_name = "DURATION", default_value = "30d", value_parser = parsers::length)]
        expires: std::time::Duration,
    },
}
