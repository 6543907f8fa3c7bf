//! Running a command to its end.

use std::process::Command;

/// The exit code, the output and the errors.
pub fn outcome_of(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [out, errors] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    (output.status.code().unwrap_or(-1), out, errors)
}

/// What a command prints. It must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let (code, out, errors) = outcome_of(command);
    assert_eq!(code, 0, "{out}{errors}");
    out
}

/// The same, for one that must have nothing to complain of either.
#[track_caller]
pub fn clean_output_of(command: &mut Command) -> String {
    let (code, out, errors) = outcome_of(command);
    assert_eq!((code, &*errors), (0, ""), "{command:?}");
    out
}
