//! The grammar of filters and paths.

use super::expression::{Filter, Operator, Path, Selection};
use crate::server::problem::Problem;
use crate::server::schema::Kind;

const DEEPEST: usize = 16;
const LONGEST: usize = 8192;
/// An extension's URN, an attribute and one part of it.
const MOST_KEYS: usize = 3;

impl Filter {
    pub fn parse(text: &str, kind: Kind) -> Result<Self, Problem> {
        Parser::whole(text, kind, Parser::alternatives)
    }
}

impl Path {
    pub fn parse(text: &str, kind: Kind) -> Result<Self, Problem> {
        Parser::whole(text, kind, Parser::path).map_err(|_| Problem::Path)
    }
}

struct Parser<'t> {
    rest: &'t str,
    kind: Kind,
    depth: usize,
}

fn expected(what: &str) -> Problem {
    Problem::Filter(format!("{what} was expected"))
}

impl<'t> Parser<'t> {
    fn whole<T>(
        text: &'t str,
        kind: Kind,
        rule: fn(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        if text.len() > LONGEST {
            return Err(Problem::Filter(format!("it is over {LONGEST} bytes")));
        }
        let mut parser = Self {
            rest: text,
            kind,
            depth: 0,
        };
        let parsed = rule(&mut parser)?;
        (parser.rest.trim().is_empty().then_some(parsed)).ok_or_else(|| expected("its end"))
    }

    fn sign(&mut self, sign: char) -> bool {
        let after = self.rest.trim_start().strip_prefix(sign);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn word(&mut self) -> &'t str {
        let rest = self.rest.trim_start();
        let end = rest.find(|it: char| it.is_whitespace() || "()[]\"".contains(it));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = after;
        word
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let before = self.rest;
        let is_there = self.word().eq_ignore_ascii_case(keyword);
        if !is_there {
            self.rest = before;
        }
        is_there
    }

    fn alternatives(&mut self) -> Result<Filter, Problem> {
        self.series("or", Filter::Any, |it| {
            it.series("and", Filter::All, Self::term)
        })
    }

    fn series(
        &mut self,
        keyword: &str,
        join: fn(Vec<Filter>) -> Filter,
        rule: fn(&mut Self) -> Result<Filter, Problem>,
    ) -> Result<Filter, Problem> {
        let mut terms = vec![rule(self)?];
        while self.keyword(keyword) {
            terms.push(rule(self)?);
        }
        Ok(<[_; 1]>::try_from(terms).map_or_else(join, |[only]| only))
    }

    fn enclosed(&mut self, closing: char) -> Result<Filter, Problem> {
        if self.depth == DEEPEST {
            return Err(Problem::Filter(format!("it nests over {DEEPEST} deep")));
        }
        self.depth += 1;
        let inner = self.alternatives()?;
        self.depth -= 1;
        (self.sign(closing).then_some(inner)).ok_or_else(|| expected("a closing bracket"))
    }

    fn term(&mut self) -> Result<Filter, Problem> {
        let not = |filter| Filter::Not(Box::new(filter));
        let is_negated = self.keyword("not");
        match (is_negated, self.sign('(')) {
            (true, true) => return self.enclosed(')').map(not),
            (false, true) => return self.enclosed(')'),
            (true, false) => return Err(expected("a bracket after `not`")),
            (false, false) => {}
        }
        let path = self.path()?;
        if path.selection.as_ref().is_some_and(|it| it.part.is_none()) {
            return Ok(Filter::Present(path));
        }
        let word = self.word().to_ascii_lowercase();
        let operator = match word.as_str() {
            "pr" => return Ok(Filter::Present(path)),
            "eq" | "ne" => Operator::Equal,
            "co" => Operator::Contains,
            "sw" => Operator::StartsWith,
            "ew" => Operator::EndsWith,
            "gt" => Operator::Greater,
            "ge" => Operator::AtLeast,
            "lt" => Operator::Less,
            "le" => Operator::AtMost,
            _ => return Err(expected("an operator")),
        };
        let filter = match operator == Operator::Equal && self.keyword("null") {
            true => not(Filter::Present(path)),
            false => Filter::Compare(path, operator, self.literal()?),
        };
        Ok(if word == "ne" { not(filter) } else { filter })
    }

    fn literal(&mut self) -> Result<String, Problem> {
        let rest = self.rest.trim_start();
        if !rest.starts_with('"') {
            let word = self.word().to_ascii_lowercase();
            let is_literal = word == "true" || word == "false" || word.parse::<f64>().is_ok();
            return (is_literal.then_some(word)).ok_or_else(|| expected("a value"));
        }
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let text = strings.next().and_then(Result::ok);
        self.rest = rest.get(strings.byte_offset()..).unwrap_or_default();
        text.ok_or_else(|| expected("a JSON string"))
    }

    fn path(&mut self) -> Result<Path, Problem> {
        let keys = keys(self.word(), self.kind).ok_or_else(|| expected("an attribute"))?;
        let mut selection = None;
        if self.sign('[') {
            let filter = Box::new(self.enclosed(']')?);
            let part = self.sign('.').then(|| self.word().to_owned());
            if part.as_deref().is_some_and(|part| !is_name(part)) {
                return Err(expected("an attribute"));
            }
            selection = Some(Selection { filter, part });
        }
        Ok(Path { keys, selection })
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && (text.chars()).all(|it| it.is_alphanumeric() || "$_-".contains(it))
}

fn keys(word: &str, kind: Kind) -> Option<Vec<String>> {
    let mut extensions = kind.extensions().iter();
    if let Some(whole) = extensions.find(|it| it.urn.eq_ignore_ascii_case(word)) {
        return Some(vec![whole.urn.into()]);
    }
    let (urn, names) = word.rsplit_once(':').unwrap_or(("", word));
    let urn = Some(urn).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case(kind.core().urn));
    let keys = Vec::from_iter(urn.into_iter().chain(names.split('.')).map(String::from));
    (keys.len() <= MOST_KEYS && names.split('.').all(is_name)).then_some(keys)
}
