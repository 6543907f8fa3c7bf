//! Listings, tree, glob, grep and warm, over a real directory.

mod fixture;
mod grep;
mod limits;
mod listings;
mod work;
