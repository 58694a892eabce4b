//! Every way through a stack, as libpam would take it. Running the stack would show only one: what
//! pam_krb5 or pam_sss answers depends on the person, their password and the server.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::lines::{FALLBACK, Line, file_of, lines_in};

pub const SUCCESS: &str = "success";
pub const IGNORE: &str = "ignore";
/// sshd and login let them in, once they have chosen a new password.
pub const MUST_CHANGE: &str = "new_authtok_reqd";

/// One phase of a service, with all that it includes.
pub struct Flow {
    /// The one that PAM starts with.
    pub file: PathBuf,
    steps: Vec<Step>,
}

enum Step {
    Call(Call),
    Substack(Vec<Step>),
    Faulty,
}

pub struct Call {
    pub file: PathBuf,
    pub name: String,
    pub options: String,
    control: String,
}

/// What a module may answer, in the words of a bracketed control.
pub type Answers<'a> = &'a dyn Fn(&Call) -> &'static [&'static str];

/// What the stack would answer if it ended here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Undecided,
    Success,
    MustChange,
    /// A module's failure, which its control has taken for the answer.
    AcceptedFailure,
    Failure,
}

/// Each with the first module on the way there that has had others skipped.
type Ways<'a> = BTreeMap<State, Option<&'a Call>>;

impl Flow {
    /// `None` if PAM has no file for it.
    pub fn of(service: &str, phase: &str) -> io::Result<Option<Self>> {
        for file in [service, FALLBACK].into_iter().filter_map(file_of) {
            let steps = steps_in(&file, phase, &[])?;
            if !steps.is_empty() {
                return Ok(Some(Self { file, steps }));
            }
        }
        Ok(None)
    }

    pub fn calls(&self) -> Vec<&Call> {
        calls_in(&self.steps)
    }

    /// If the stack can pass, with the module that lets it, where one does.
    pub fn way_in(&self, answers: Answers<'_>) -> Option<Option<&Call>> {
        let ends = walk(&self.steps, State::Undecided, None, answers);
        (ends.get(&State::Success).or(ends.get(&State::MustChange))).copied()
    }
}

fn steps_in(file: &Path, phase: &str, outer: &[&Path]) -> io::Result<Vec<Step>> {
    let (mut steps, outer) = (Vec::new(), [outer, &[file]].concat());
    for line in lines_in(file)? {
        match Line::of(&line, phase) {
            Line::OfAnotherPhase => {}
            Line::Faulty => steps.push(Step::Faulty),
            Line::Include {
                name, is_substack, ..
            } => match file_of(name).filter(|it| !outer.contains(&it.as_path())) {
                None => steps.push(Step::Faulty),
                Some(it) if is_substack => {
                    steps.push(Step::Substack(steps_in(&it, phase, &outer)?))
                }
                Some(it) => steps.extend(steps_in(&it, phase, &outer)?),
            },
            Line::Module(module) => steps.push(Step::Call(Call {
                file: file.into(),
                name: module.name().into(),
                options: module.options().into(),
                control: module.control.to_ascii_lowercase(),
            })),
        }
    }
    Ok(steps)
}

fn calls_in(steps: &[Step]) -> Vec<&Call> {
    let calls = steps.iter().flat_map(|step| match step {
        Step::Call(call) => vec![call],
        Step::Substack(steps) => calls_in(steps),
        Step::Faulty => Vec::new(),
    });
    calls.collect()
}

fn walk<'a>(
    steps: &'a [Step],
    start: State,
    blamed: Option<&'a Call>,
    answers: Answers<'_>,
) -> Ways<'a> {
    // Those that lead to each step, and to the end.
    let (mut ways, end) = (vec![Ways::new(); steps.len() + 1], steps.len());
    ways[0].insert(start, blamed);
    for (place, step) in steps.iter().enumerate() {
        for (state, blamed) in std::mem::take(&mut ways[place]) {
            let mut go = |to: usize, state, blamed| {
                let state = if to > end { State::Failure } else { state };
                ways[to.min(end)].entry(state).or_insert(blamed);
            };
            let next = place + 1;
            let call = match step {
                Step::Call(call) => call,
                Step::Faulty => {
                    go(next, State::Failure, blamed);
                    continue;
                }
                Step::Substack(inner) => {
                    for (state, blamed) in walk(inner, state, blamed, answers) {
                        go(next, state, blamed);
                    }
                    continue;
                }
            };
            for answer in answers(call) {
                let action = call.action(answer);
                let skips = action == "done" || action.parse::<usize>().is_ok();
                let blamed = blamed.or(skips.then_some(call));
                match (action, state.accepting(answer)) {
                    ("ignore", _) => go(next, state, blamed),
                    ("reset", _) => go(next, start, blamed),
                    ("ok", state) | ("done", state @ State::Failure) => go(next, state, blamed),
                    ("done", state) => go(end, state, blamed),
                    ("die", _) => go(end, State::Failure, blamed),
                    _ => match action.parse::<usize>() {
                        Ok(jump @ 1..) => go(next.saturating_add(jump), state, blamed),
                        _ => go(next, State::Failure, blamed),
                    },
                }
            }
        }
    }
    ways.swap_remove(end)
}

impl State {
    fn accepting(self, answer: &str) -> Self {
        match (self, answer) {
            (Self::Undecided | Self::Success, SUCCESS) => Self::Success,
            (Self::Undecided | Self::Success, MUST_CHANGE) => Self::MustChange,
            (Self::Undecided | Self::Success, _) => Self::AcceptedFailure,
            _ => self,
        }
    }
}

impl Call {
    fn action(&self, answer: &str) -> &str {
        let control = match self.control.as_str() {
            "required" => "success=ok new_authtok_reqd=ok ignore=ignore default=bad",
            "requisite" => "success=ok new_authtok_reqd=ok ignore=ignore default=die",
            "sufficient" => "success=done new_authtok_reqd=done default=ignore",
            "optional" => "success=ok new_authtok_reqd=ok default=ignore",
            control => control,
        };
        let words = control.split([' ', '\t', '=']).filter(|it| !it.is_empty());
        let words = Vec::from_iter(words);
        let mut pairs = words.chunks_exact(2);
        // A default fills in only what is unset, so the first one holds.
        let pair = (pairs.clone().rfind(|it| it[0] == answer))
            .or_else(|| pairs.find(|it| it[0] == "default"));
        pair.map_or("bad", |it| it[1])
    }
}
