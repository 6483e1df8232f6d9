//! An `.mcpb` bundle: a zip of one server, with a `manifest.json`. Its own signature is not checked, so it is unsigned.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::inputs::Input;
use super::{malformed, manifest_for, pack_of};
use crate::bundle::{self, FileKind, Listing, RelPath, archive};
use crate::error::{Code, Error, Result};
use crate::manifest::{MAX_BYTES, Manifest, Server, template};
use crate::sys::json;
use crate::text;

const MANIFEST: &str = "manifest.json";
/// What `mcpb sign` puts around its signature, after the end of the zip.
const SIGNATURE_MARKS: [&[u8]; 2] = [b"MCPB_SIG_V1", b"MCPB_SIG_END"];
const MAX_SIGNATURE_BYTES: u64 = 64 << 10;
/// This system, as a manifest names it.
const PLATFORM: &str = if cfg!(windows) {
    "win32"
} else if cfg!(target_os = "macos") {
    "darwin"
} else {
    "linux"
};

/// `.dxt` is the format's earlier name.
pub fn is_bundle(name: &str) -> bool {
    name.ends_with(".mcpb") || name.ends_with(".dxt")
}

/// The bundle's files, as the pack of its server.
pub fn open(file: &Path) -> Result<Listing> {
    let mut files = open_zip(file).map_err(|error| Error { hints: vec!["get the bundle again".into()], ..error })?;
    files.entries.retain(|path, _| !bundle::is_seal_file(path));
    let bytes = files.read(MANIFEST, MAX_BYTES)?.ok_or_else(|| malformed(format!("the bundle has no `{MANIFEST}`")))?;
    let about = json::value(&text::decode(MANIFEST, &bytes)?).map_err(|fault| {
        Error::at(Code::InvalidPack, MANIFEST, fault.line, &format!("invalid JSON: {}", fault.message))
    })?;
    if let Some(platforms) =
        about["compatibility"]["platforms"].as_array().filter(|all| !all.contains(&PLATFORM.into()))
    {
        return Err(Error::new(Code::InvalidPack, format!("the bundle runs only on {}", text::join(platforms, ", "))));
    }
    let earlier = as_pack(&about, files.clone(), Flags::All).ok().map(Arc::new);
    Ok(Listing { earlier, ..as_pack(&about, files, Flags::Nearest)? })
}

/// Which of the flags before an option's value are taken out of the arguments.
#[derive(Clone, Copy, PartialEq)]
enum Flags {
    Nearest,
    /// As earlier releases did, which lost all but the first.
    All,
}

fn as_pack(about: &Value, mut files: Listing, flags: Flags) -> Result<Listing> {
    let field = |key: &str| about[key].as_str().ok_or_else(|| malformed(format!("`{MANIFEST}` has no `{key}`")));
    let mut manifest = manifest_for(field("name")?, field("version")?, about["description"].as_str())?;
    let server = server_of(about, &files, &mut manifest, flags)?;
    for written in server.bundled_command().into_iter().chain(about["server"]["entry_point"].as_str()) {
        let path = RelPath::tidy(written).map_err(|why| malformed(format!("`{written}` {why}")))?;
        match files.entries.get_mut(&path) {
            // A zip that was made on Windows has no modes.
            Some(FileKind::File { executable, .. }) => *executable |= server.bundled_command() == Some(written),
            None if server.bundled_command() == Some(written) || about["server"]["type"] != "binary" => {
                return Err(malformed(format!("the bundle has no file `{path}`")));
            }
            _ => {}
        }
    }
    pack_of(Some(files), manifest, server)
}

/// Lists the zip, which ends where a signature starts.
fn open_zip(path: &Path) -> Result<Listing> {
    if !path.is_file() {
        return archive::open(path);
    }
    let (mut file, mut tail) = (fs_err::File::open(path)?, Vec::new());
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_SIGNATURE_BYTES)))?;
    file.read_to_end(&mut tail)?;
    let [opening, closing] = SIGNATURE_MARKS;
    let signature = tail.windows(opening.len()).rposition(|mark| mark == opening).filter(|_| tail.ends_with(closing));
    archive::open(path).or_else(|error| {
        let length = start + signature.ok_or(error)? as u64;
        let mut zip = tempfile::NamedTempFile::new()?;
        file.rewind()?;
        std::io::copy(&mut file.take(length), &mut zip)?;
        archive::open(zip.path())
    })
}

fn server_of(about: &Value, files: &Listing, manifest: &mut Manifest, flags: Flags) -> Result<Server> {
    let config = &about["server"]["mcp_config"];
    let own = &config["platform_overrides"][PLATFORM];
    let setting = |key: &str| own.get(key).unwrap_or(&config[key]);
    let mut convert = |value: &Value| {
        let written = json::as_text(value);
        to_template(&written, &about["user_config"], manifest)
    };
    let mut args = setting("args").as_array().into_iter().flatten().map(&mut convert).collect::<Result<Vec<_>>>()?;
    let variables = [&config["env"], &own["env"]].into_iter().filter_map(Value::as_object).flatten();
    let env = variables.map(|(name, value)| Ok((name.clone(), convert(value)?))).collect::<Result<_>>()?;
    let command = if about["server"]["type"] == "uv" {
        let entry =
            about["server"]["entry_point"].as_str().ok_or_else(|| malformed("the server has no `entry_point`"))?;
        let own_args = args.iter().position(|word| word.ends_with(entry)).map(|at| args.split_off(at + 1));
        args = [uv_words(files, entry)?, own_args.unwrap_or_default()].concat();
        "uv".to_owned()
    } else if setting("command").is_string() {
        convert(setting("command"))?
    } else {
        return Err(malformed("the server has no `mcp_config` with a `command`"));
    };
    attach_flags(&mut args, manifest, flags);
    // A bundle's server starts in the bundle, so a bare path in `args` is one of its files.
    for word in args.iter_mut().filter(|word| files.entries.contains_key(word.trim_start_matches("./"))) {
        *word = format!("${{pack.root}}/{}", word.trim_start_matches("./"));
    }
    Ok(Server { command: Some(command), args, env, omit_empty: true, ..Server::default() })
}

/// Moves the flag before each option that the user may leave empty into that option, so that both are then left out.
fn attach_flags(args: &mut Vec<String>, manifest: &mut Manifest, flags: Flags) {
    for at in (1..args.len()).rev() {
        let name = args[at].strip_prefix("${options.").and_then(|rest| rest.strip_suffix('}'));
        let is_once = args.iter().filter(|word| **word == args[at]).count() == 1;
        if let Some(option) = name.and_then(|name| manifest.options.get_mut(name))
            && option.default == Some("".into())
            && (option.flag.is_none() || flags == Flags::All)
            && !option.multiple
            && is_once
            && args[at - 1].starts_with('-')
        {
            option.flag = Some(args.remove(at - 1));
        }
    }
}

/// Runs `entry` with the dependencies of `pyproject.toml`. As a project, uv would write among the verified files.
fn uv_words(files: &Listing, entry: &str) -> Result<Vec<String>> {
    let bytes = files.read("pyproject.toml", MAX_BYTES)?.unwrap_or_default();
    let project: Value = toml::from_str(&text::decode("pyproject.toml", &bytes)?)
        .map_err(|why| malformed("its `pyproject.toml` cannot be read").cause(why.message()))?;
    let needed = project["project"]["dependencies"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let python = project["project"]["requires-python"].as_str().map(|range| format!("--python={range}"));
    let flags = needed.map(|package| format!("--with={package}")).chain(python).map(|flag| template::escape(&flag));
    let start = ["run", "--no-project", "--no-config"].map(str::to_owned).into_iter();
    Ok(start.chain(flags).chain([format!("${{pack.root}}/{}", template::escape(entry))]).collect())
}

/// What a variable for one of the user's folders stands for, below the home folder.
fn below_home(variable: &str) -> Option<&'static str> {
    let folders = [("HOME", ""), ("DESKTOP", "/Desktop"), ("DOCUMENTS", "/Documents"), ("DOWNLOADS", "/Downloads")];
    folders.into_iter().find(|(name, _)| *name == variable).map(|(_, folder)| folder)
}

/// `written` with each `${…}` replaced by what `replace` makes of its inside.
fn replace_variables(written: &str, mut replace: impl FnMut(&str) -> Result<String>) -> Result<String> {
    let (mut converted, mut rest) = (String::new(), written);
    while let Some((before, open)) = rest.split_once("${")
        && let Some((inside, after)) = open.split_once('}')
    {
        converted.extend([before, &replace(inside)?]);
        rest = after;
    }
    Ok(converted + rest)
}

fn to_template(written: &str, settings: &Value, manifest: &mut Manifest) -> Result<String> {
    let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
    replace_variables(written, |inside| match (inside, inside.strip_prefix("user_config.")) {
        ("__dirname", _) => Ok("${pack.root}".to_owned()),
        ("/" | "pathSeparator", _) => Ok("/".to_owned()),
        (_, Some(name)) if settings[name].is_object() => Ok(input_of(&settings[name])?.declare(manifest, name, None)),
        _ => below_home(inside)
            .map(|folder| format!("${{env.{home}}}{folder}"))
            .ok_or_else(|| malformed(format!("`${{{inside}}}` in `{MANIFEST}` is not declared"))),
    })
}

/// One of `user_config`, in the registry's terms.
fn input_of(setting: &Value) -> Result<Input> {
    let from_home = |written: &str| {
        replace_variables(
            written,
            |inside| Ok(below_home(inside).map_or("/".to_owned(), |folder| format!("~{folder}"))),
        )
    };
    let default = match &setting["default"] {
        Value::Array(all) if all.is_empty() => None,
        Value::Array(all) => Some(from_home(&text::join(all.iter().filter_map(Value::as_str), ","))?.into()),
        Value::String(one) => Some(from_home(one)?.into()),
        other => Some(other.clone()).filter(|value| value.is_number() || value.is_boolean()),
    };
    let kind = setting["type"].as_str().unwrap_or_default();
    Ok(Input {
        default,
        description: setting["description"].as_str().or(setting["title"].as_str()).map(str::to_owned),
        format: if ["directory", "file"].contains(&kind) { "filepath" } else { kind }.to_owned(),
        is_required: setting["required"] == true,
        is_secret: setting["sensitive"] == true,
        is_repeated: setting["multiple"] == true,
        ..Input::default()
    })
}

#[cfg(test)]
mod tests {
    use crate::manifest::{Manifest, OptionInput};

    #[test]
    fn an_option_takes_only_the_flag_next_to_it() {
        let mut manifest = Manifest::default();
        manifest.options.insert("dir".into(), OptionInput { default: Some("".into()), ..OptionInput::default() });
        let mut args = ["--verbose", "--dir", "${options.dir}"].map(str::to_owned).to_vec();
        super::attach_flags(&mut args, &mut manifest, super::Flags::Nearest);
        assert_eq!(args, ["--verbose", "${options.dir}"]);
        assert_eq!(manifest.options["dir"].flag.as_deref(), Some("--dir"));
    }
}
