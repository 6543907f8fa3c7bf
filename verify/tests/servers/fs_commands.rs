//! `ragfs fs`, against a running server.

use std::fs;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use ragfs_verify::harness::{Server, Shell, Site, clean_output_of, outcome_of, value};
use serde_json::{Value, json};

use crate::files::{command, root, site, start};

for_both_shells!(
    files_are_changed_and_shown,
    put_ls_and_cat_treat_paths_as_the_usual_tools_do,
    grep_prints_and_exits_as_grep_does,
    content_streams_through_pipes,
    the_config_gives_the_address_and_the_token,
    a_wrong_address_is_explained,
);

/// `words` are split at spaces. `url` is always one of the test's own.
fn fs_command(site: &Site, url: &str, words: &str) -> Command {
    let mut command = Command::new(site.shell.path());
    command.arg("fs").args(words.split(' ')).current_dir(site.path()).stdin(Stdio::null());
    command.env_clear().env("HOME", site.path()).env("RAGFS_URL", url);
    command
}

fn files_are_changed_and_shown(shell: Shell) {
    let site = site(shell, "", &[(".hidden", "")]);
    let server = start(&site);
    let fs = |words| fs_command(&site, &server.files_url(), words);
    let run = |words| clean_output_of(&mut fs(words));
    let json = |words| run(words).parse::<Value>().unwrap();
    fs::write(site.path().join("source"), "text").unwrap();
    assert_eq!(run("put a/x&y=+%.md source") + &run("mkdir -p b/c") + &run("put b/empty"), "");
    assert_eq!(json("put top source --json"), json!({"path": "top", "created": true}));
    assert_eq!(run("cat a/x&y=+%.md b/empty top"), "texttext");
    assert_eq!(json("cat top --json")["content"], "text");
    assert_eq!(run("ls"), "a/\nb/\n.hidden\ntop\n");
    assert_eq!(run("tree"), "a/\n  x&y=+%.md\nb/\n  c/\n  empty\ntop\n");
    assert_eq!(run("glob **/*.md"), "/a/x&y=+%.md\n");
    assert_eq!(run("glob -a .h*"), "/.hidden\n");
    assert!(run("stat top").starts_with("-rw") && run("ls -l b").starts_with("drwx"));
    assert_eq!(json("--json stat top")["size"], 4);
    assert_eq!(run("warm a"), "files: 1 (4 B), directories: 1, too large: 0\n");
    assert_eq!(json("warm --json")["files"], 4);

    let (code, out, errors) = outcome_of(&mut fs("ls --limit 1"));
    assert!(code == 0 && out == "a/\n" && errors.contains("a limit cut"), "{errors}");
    for (words, cause) in
        [("rm b", "not empty"), ("cat none", "not found"), ("put top root", "cannot read")]
    {
        let (code, _, errors) = outcome_of(&mut fs(words));
        assert!(code == 1 && errors.contains(cause) && errors.lines().count() == 1, "{errors}");
    }
    assert_eq!(run("rm -r b") + &run("mv top a/moved") + &run("ls a"), "moved\nx&y=+%.md\n");
}

fn put_ls_and_cat_treat_paths_as_the_usual_tools_do(shell: Shell) {
    let site = site(shell, "", &[("a", "text")]);
    let server = start(&site);
    let fs = |words| fs_command(&site, &server.files_url(), words);
    let run = |words| clean_output_of(&mut fs(words));
    for words in ["put /new/", "put /new/ -"] {
        let (code, _, errors) = outcome_of(&mut fs(words));
        assert!(code == 1 && errors.contains("ends with /"), "{errors}");
    }
    assert!(!root(&site).join("new").exists());
    assert_eq!(run("put /new/ root/a") + &run("glob /new/*"), "/new/a\n");

    assert_eq!(run("ls new/a"), "new/a\n");
    assert_eq!(run("ls -l /new/a"), run("stat /new/a"));
    assert_eq!(run("ls a --json").parse::<Value>().unwrap()["entries"][0]["size"], 4);

    let (code, out, errors) = outcome_of(&mut fs("cat /nope /a /new /new/a"));
    assert_eq!((code, &*out, errors.lines().count()), (1, "texttext", 2), "{errors}");
    assert!(errors.contains("\"/nope\": not found"), "{errors}");
}

fn grep_prints_and_exits_as_grep_does(shell: Shell) {
    let site = site(shell, "", &[("d/a", "pin\npin\n3\n4\n5\nPIN\n"), ("e", "\x1bpin")]);
    let server = start(&site);
    let fs = |words| fs_command(&site, &server.files_url(), words);
    assert_eq!(clean_output_of(&mut fs("grep -rn pin")), "/d/a:1:pin\n/d/a:2:pin\n/e:1:\x1bpin\n");
    assert_eq!(
        clean_output_of(&mut fs("grep -i -C 1 pin d")),
        "/d/a:1:pin\n/d/a:2:pin\n/d/a-3-3\n--\n/d/a-5-5\n/d/a:6:PIN\n"
    );
    assert_eq!(outcome_of(&mut fs("grep needle /")), (1, String::new(), String::new()));
    assert_eq!(outcome_of(&mut fs("grep needle --json")).0, 1);
    assert_eq!(outcome_of(&mut fs("grep (")).0, 2);
    assert_eq!(outcome_of(&mut fs("grep pin none")).0, 2);
}

fn content_streams_through_pipes(shell: Shell) {
    let site = site(shell, "", &[]);
    let server = start(&site);
    let fs = |words| fs_command(&site, &server.files_url(), words);
    let content = value("large", 24 << 20);
    fs::write(root(&site).join("large"), &content).unwrap();
    let mut cat = fs("cat large").stdout(Stdio::piped()).spawn().unwrap();
    clean_output_of(fs("put new/copy").stdin(cat.stdout.take().unwrap()));
    assert!(cat.wait().unwrap().success());
    assert!(fs::read(root(&site).join("new/copy")).unwrap() == content);
    assert!(outcome_of(&mut fs("put new root/large")).2.contains("is a directory"));

    let mut cat = fs("cat large").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    cat.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let ended = cat.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

fn the_config_gives_the_address_and_the_token(shell: Shell) {
    let site = site(shell, "server.token_env = 'SECRET'", &[("f", "text")]);
    let server = Server::start(command(&site).env("SECRET", "s3same")).unwrap();
    let fs = |words| fs_command(&site, &server.files_url(), words);
    assert!(outcome_of(&mut fs("cat f")).2.contains("RAGFS_TOKEN"));
    assert_eq!(clean_output_of(fs("cat f").env("RAGFS_TOKEN", "s3same")), "text");

    let config =
        format!("[server]\nlisten_files_addr = '{}'\ntoken_env = 'SECRET'", server.files.unwrap());
    fs::write(site.path().join(".ragfs/config.toml"), config).unwrap();
    let not_a_proxy = format!("http://{}", server.ctrl);
    for words in ["cat f", "cat f -c .ragfs/config.toml"] {
        let env = [("SECRET", "s3same"), ("http_proxy", &not_a_proxy), ("ALL_PROXY", &not_a_proxy)];
        assert_eq!(clean_output_of(fs(words).env_remove("RAGFS_URL").envs(env)), "text");
    }
}

fn a_wrong_address_is_explained(shell: Shell) {
    let site = site(shell, "", &[]);
    let server = start(&site);
    // The near end of a connection is a port of ours on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let unused = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    for (url, cause) in [
        (format!("http://{}", unused.local_addr().unwrap()), "ragfs start --root"),
        (format!("http://{}", server.data), "not a ragfs file port"),
        (format!("http://me:s3same@{}", server.ctrl), "must be like"),
    ] {
        let (code, _, errors) =
            outcome_of(fs_command(&site, &server.files_url(), "ls --url").arg(url));
        assert!(code == 1 && errors.contains(cause) && !errors.contains("s3same"), "{errors}");
    }
}
