//! `libragfs_openviking.so`: OpenViking's cache provider ABI, over any ragfs provider.
//!
//! OpenViking believes what its provider says, and never repeats an invalidation. So the
//! provider is never believed here. A ledger in this process holds a checksum of each key's
//! latest value, and anything else is a miss. A set or delete is done once the ledger has it,
//! whatever becomes of it in the provider. Only a clean close hands the ledger on.
//!
//! `docs/openviking.md` is the manual.

#[allow(unsafe_code, reason = "the host calls in through C")]
mod abi;
mod cache;
mod lease;
mod ledger;
mod link;
mod params;
mod state_dir;
#[cfg(test)]
mod tests;
