//! A publisher's private key, in OpenSSH's format.

use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::PublicKey;
use super::signature::NAMESPACE;
use crate::error::{Error, Result};
use crate::sys::Secret;
use crate::text;

/// An ed25519 key pair, decrypted.
pub struct SigningKey {
    private: PrivateKey,
    pub public: PublicKey,
}

impl SigningKey {
    pub fn generate(comment: &str) -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|why| Error::failed("cannot get random numbers").cause(why))?;
        Self::new(PrivateKey::new(Ed25519Keypair::from_seed(&seed).into(), comment)?)
    }

    /// Reads a private key's file. `passphrase` is called only if the key has one.
    pub fn parse(pem: &str, passphrase: impl FnOnce() -> Result<Secret>) -> Result<Self> {
        let pem = text::strip_bom(pem).trim().replace("\r\n", "\n");
        if pem.starts_with("ssh-") {
            return Err(Error::failed("this is a public key").hint("give the private key: the file without `.pub`"));
        }
        let private = PrivateKey::from_openssh(pem).map_err(|_| {
            Error::failed("this is not an OpenSSH ed25519 private key, and other keys are not supported")
                .hint("make one with `pack keygen --out FILE`")
        })?;
        let mut key = Self::new(private)?;
        if key.private.is_encrypted() {
            let decrypted = key.private.decrypt(passphrase()?.expose());
            key.private = decrypted.map_err(|_| Error::failed("the passphrase is wrong"))?;
        }
        Ok(key)
    }

    fn new(private: PrivateKey) -> Result<Self> {
        let public = PublicKey::from_ssh(private.public_key().key_data()).map_err(Error::failed)?;
        Ok(Self { private, public })
    }

    /// The text of the key's file, encrypted if there is a passphrase.
    pub fn to_pem(&self, passphrase: Option<&Secret>) -> Result<Secret> {
        let key = match passphrase {
            Some(passphrase) => &self.private.encrypt(&mut ssh_key::getrandom::SysRng, passphrase.expose())?,
            None => &self.private,
        };
        Ok(Secret::new(key.to_openssh(LineEnding::LF)?.as_str()))
    }

    /// Signs a `pack.sum`. The result is what `ssh-keygen -Y sign -n agent-pack` writes.
    pub fn sign(&self, message: &[u8]) -> Result<String> {
        self.sign_in_namespace(message, NAMESPACE)
    }

    /// Signs something other than a pack, such as a registry's index.
    pub fn sign_in_namespace(&self, message: &[u8], namespace: &str) -> Result<String> {
        Ok(self.private.sign(namespace, HashAlg::Sha512, message)?.to_pem(LineEnding::LF)?)
    }
}
