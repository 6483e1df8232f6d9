//! CI identities under the rules that hold for keys.

use super::{Job, KIT, Sigstore, believe};
use crate::support::*;

const SPELLED: &str = "github.com/acme/kit,id=7,owner-id=3";
const IN_WORDS: &str = "built by github.com/acme/kit, workflow release.yml, at v1.0.0";

/// Has `job` sign the pack as it is, and commits that. cosign must accept the bundle too.
fn sign<'a>(sigstore: &Sigstore, world: &World, pack: SourceFolder<'a>, job: Job, version: &str) -> SourceFolder<'a> {
    sigstore.in_job(world.pack("sign --keyless").args([pack.path()]), job, &format!("v{version}")).ok();
    assert_eq!(cosign_verify(world, &pack, job).run().code, Some(0));
    pack.tagged()
}

fn cosign_verify(world: &World, pack: &SourceFolder<'_>, job: Job) -> Run {
    let identity = format!("^https://github.com/{}/", job.repository);
    let words = ["verify-blob", "--bundle", "pack.sigstore.json", "--certificate-identity-regexp", &identity];
    Run::new(world.command("cosign"))
        .args(words)
        .args(["--certificate-oidc-issuer", job.issuer, "pack.sum"])
        .at(pack.path())
}

fn release<'a>(sigstore: &Sigstore, world: &'a World, job: Job, version: &str) -> SourceFolder<'a> {
    sign(sigstore, world, world.hosted("kit").version(version), job, version)
}

fn signer(world: &World) -> Value {
    world.pack("list").json()["packs"][0]["signer"].clone()
}

#[test]
#[ignore = "needs cosign"]
fn the_right_repository_needs_no_fingerprint_and_is_locked_with_its_ids() {
    let (world, sigstore) = Sigstore::start();
    release(&sigstore, &world, KIT, "1.0.0");
    let add = |flags: &str| world.pack(&format!("add github:acme/kit {flags}"));
    add("--yes --allow-unsigned").fails().says(IN_WORDS).says("--trust github.com/acme/kit`");
    for other in ["acme/other", "acme/kit,id=8", "acme/kit,workflow=test.yml", "acme/kit,issuer=https://ci.example"] {
        add(&format!("--trust github.com/{other}")).refused("unknown-publisher");
    }
    let shown = add("--save").in_window(200).answer("Install it?", "y").exits(0);
    assert!(shown.contains(IN_WORDS) && shown.contains("no fingerprint to compare"), "{shown}");
    assert_eq!(signer(&world), SPELLED);
    assert!(world.read("packs.lock").contains(&format!("signer = \"{SPELLED}\"")));
    world.pack("audit").ok();
    world.pack("inspect kit").ok().says("workflow release.yml");

    let teammate = world.teammate();
    teammate.pack("install --trust github.com/acme/kit").refused("bad-signature");
    believe(&teammate, &world);
    teammate.pack("install").refused("unknown-publisher");
    teammate.pack("install --trust github.com/acme/kit").ok();
    assert_eq!(teammate.in_use(), ["kit 1.0.0"]);

    release(&sigstore, &world, Job { workflow: "renamed.yml", ..KIT }, "1.1.0");
    world.pack("update").ok();
    release(&sigstore, &world, Job { repository: "acme/renamed", ..KIT }, "1.2.0");
    world.pack("update").ok().says("has handed kit over");
    assert_eq!(world.in_use(), ["kit 1.2.0"]);
    world.pack("trust remove kit").ok();
    world.pack("audit").fails().says("is still trusted");
}

#[test]
#[ignore = "needs cosign"]
fn another_repository_or_the_same_name_with_another_id_is_another_signer() {
    let (world, sigstore) = Sigstore::start();
    let stranger = Job { repository: "evil/kit", id: 9, owner_id: 9, ..KIT };
    let pack = release(&sigstore, &world, stranger, "0.9.0");
    assert_ne!(cosign_verify(&world, &pack, KIT).run().code, Some(0));
    let shown = world.pack("add github:acme/kit").in_window(200).answer("Install it?", "n").exits(1);
    assert!(shown.contains("not where you are installing from"), "{shown}");

    world.pack("trust add acme-ci github.com/acme").ok();
    world.pack("add github:acme/kit").refused("unknown-publisher");
    release(&sigstore, &world, KIT, "1.0.0");
    world.pack("add github:acme/kit").ok().says(IN_WORDS);
    world.pack("trust list").ok().says("github.com/acme/*,owner-id=3");

    let new_owner = Job { owner_id: 4, ..KIT };
    for job in [stranger, Job { id: 8, ..KIT }, Job { issuer: "https://ci.example", ..KIT }, new_owner] {
        release(&sigstore, &world, job, "1.1.0");
        world.pack("add github:acme/kit").refused("key-changed").says(SPELLED);
    }
    world.pack("add github:acme/kit --allow-key-change").refused("unknown-publisher");
    assert_eq!(world.in_use(), ["kit 1.0.0"]);
    world.pack("add github:acme/kit --allow-key-change --trust github.com/acme/kit").ok();
}

#[test]
#[ignore = "needs cosign"]
fn no_flag_accepts_a_changed_file_or_a_bad_bundle_and_a_lost_one_is_refused() {
    let (world, sigstore) = Sigstore::start();
    let pack = release(&sigstore, &world, KIT, "1.0.0");
    let add = |flags: &str| world.pack(&format!("add @/hub/acme/kit --trust github.com/acme/kit {flags}"));
    add("").ok();
    let every_flag = "--yes --allow-unsigned --allow-signature-loss --allow-key-change";
    let bundle = world.read("@/hub/acme/kit/pack.sigstore.json");
    let pack = pack.file("skills/kit/SKILL.md", "changed");
    add(every_flag).refused("stale-signature").says("was changed");

    // The list is made to fit, with a good key's signature beside the old bundle.
    let pack =
        pack.file("skills/kit/SKILL.md", "---\nname: kit\ndescription: Changed\n---\n").version("1.0.1").signed();
    assert!(!world.has("@/hub/acme/kit/pack.sigstore.json"));
    for bad in [&bundle, "", "{}", &bundle[..bundle.len() / 2], &" ".repeat(2 << 20)] {
        world.write("@/hub/acme/kit/pack.sigstore.json", bad);
        add(every_flag).refused("bad-signature");
    }
    world.write("@/hub/acme/kit/pack.sigstore.json", &bundle);
    assert_ne!(cosign_verify(&world, &pack, KIT).run().code, Some(0));

    world.sh("rm pack.sig pack.sigstore.json").at(pack.path()).ok();
    add("--allow-unsigned").refused("signature-vanished").says("github.com/acme/kit");
    add("--allow-unsigned --allow-signature-loss").ok();
}

#[test]
#[ignore = "needs cosign"]
fn a_publisher_moves_from_a_key_to_an_identity_or_uses_both() {
    let (world, sigstore) = Sigstore::start();
    world.hosted("kit").released("1.0.0");
    world.pack("add github:acme/kit").ok();
    sign(&sigstore, &world, world.hosted("kit").version("1.1.0").signed(), KIT, "1.1.0");
    world.pack("update").ok();
    assert_eq!((world.in_use(), signer(&world)), (vec!["kit 1.1.0".into()], world.fingerprint("publisher").into()));

    release(&sigstore, &world, KIT, "1.2.0");
    world.pack("add github:acme/kit").refused("key-changed");

    let hand_over = |version: &str, successor: &str, job| {
        let pack = world.hosted("kit").version(version);
        world.pack(&format!("sign @/hub/acme/kit --key @/keys/publisher --successor {successor}")).ok();
        sign(&sigstore, &world, pack, job, version);
        world.pack("update").ok()
    };
    hand_over("1.3.0", "github.com/acme/kit", Job { repository: "evil/kit", id: 9, ..KIT }).never_says("handed");
    hand_over("1.4.0", "github.com/acme/kit", KIT).says("has handed kit over");
    release(&sigstore, &world, KIT, "1.5.0");
    world.pack("update").ok();
    assert_eq!((world.in_use(), signer(&world)), (vec!["kit 1.5.0".into()], SPELLED.into()));
    hand_over("1.6.0", &world.fingerprint("publisher"), KIT).says("over to this key");
}

#[test]
#[ignore = "needs cosign"]
fn the_policy_the_user_and_a_registry_can_each_require_or_revoke_an_identity() {
    let (world, sigstore) = Sigstore::start();
    release(&sigstore, &world, KIT, "1.0.0");
    let under =
        |policy: &str| world.pack("add github:acme/kit").env("AGENT_PACK_POLICY", world.write("@/policy.toml", policy));
    // The user's own root could vouch for any repository.
    under("required_signers = ['github.com/acme/*']").refused("bad-signature");
    let root = "sigstore_root = 'trusted_root.json'";
    under(&format!("{root}\nrequired_signers = ['github.com/acme/kit,workflow=other.yml']")).refused("forbidden");
    under(&format!("{root}\nrevoked_keys = ['github.com/acme']")).refused("revoked");
    under(&format!("{root}\nrequired_signers = ['github.com/acme/*,owner-id=3']")).ok();
    under(&format!("{root}\nrevoked_keys = ['github:acme/k*']")).refused("malformed-config").says("policy.toml:2");
    world.pack("trust revoke github.com/acme/kit").ok().says("Switched off kit");
    world.pack("trust add again github.com/acme/kit").refused("revoked");

    let user = world.teammate();
    believe(&user, &world);
    let publish = |revoked: &str| {
        world.write(
            "@/registry/registry.toml",
            format!("revoked_keys = [{revoked}]\n[[pack]]\nsource = 'github:acme/kit'\n"),
        );
        world.pack("registry build @/registry --key @/keys/publisher").ok();
    };
    publish("");
    assert_eq!(world.read_json("@/registry/index.json")["packs"][0]["versions"][0]["signer"], SPELLED);
    user.pack("registry add acme")
        .args([world.path("@/registry")])
        .args(["--trust", &world.fingerprint("publisher")])
        .ok();
    user.pack("add kit --trust github.com/acme/kit").ok();
    publish("'github.com/acme/*'");
    user.pack("update").run().says("the registry acme has revoked");
    assert_eq!(user.in_use(), [""; 0]);
}

#[test]
#[ignore = "needs cosign"]
fn a_new_name_neither_widens_trust_nor_escapes_a_revocation() {
    let (world, sigstore) = Sigstore::start();
    release(&sigstore, &world, KIT, "1.0.0");
    world.pack("add github:acme/kit --trust github:acme/kit,workflow=release.yml").ok();
    let renamed = Job { repository: "acme/renamed", ..KIT };
    release(&sigstore, &world, renamed, "1.1.0");
    world.pack("update").ok();
    release(&sigstore, &world, Job { workflow: "other.yml", ..renamed }, "1.2.0");
    world.pack("add github:acme/kit").refused("unknown-publisher");

    world.pack("trust revoke github.com/acme/renamed").ok().says("Switched off kit");
    release(&sigstore, &world, Job { repository: "acme/again", ..KIT }, "1.3.0");
    world.pack("add github:acme/kit --trust github.com/acme/again").refused("revoked");
}

#[test]
#[ignore = "needs cosign"]
fn of_two_signers_each_teammate_goes_by_the_one_that_they_trust() {
    let (world, sigstore) = Sigstore::start();
    sign(&sigstore, &world, world.hosted("kit").version("1.0.0").signed(), KIT, "1.0.0");
    world.pack("add github:acme/kit --save").ok();
    assert_eq!(signer(&world), world.fingerprint("publisher"));
    let teammate = world.teammate();
    believe(&teammate, &world);
    teammate.pack("install --locked --trust github.com/acme/kit").ok();
    assert_eq!(signer(&teammate), SPELLED);
    teammate.pack("audit").ok();
}
