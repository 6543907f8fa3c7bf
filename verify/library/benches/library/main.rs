//! The library's rows, for ragfs and foyer. `ragfs-bench library` runs them in turns.

mod foyer;
mod ragfs;
mod rows;

fn main() {
    let mut criterion = rows::criterion();
    rows::all::<ragfs::Ragfs>(&mut criterion);
    rows::all::<foyer::Foyer>(&mut criterion);
    criterion.final_summary();
}
