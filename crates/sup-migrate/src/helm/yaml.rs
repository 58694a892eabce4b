//! YAML with the line of every key, and with scalars as they are written: `007` stays `007`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;
use std::str::Chars;
use std::sync::Arc;

use sup_config::{ConfigError, Place};
use sup_io::size::ByteSize;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MOST_DEPTH: usize = 100;
/// With every alias written out. Merge keys and lists of texts copy what an alias stands for.
const LARGEST: ByteSize = ByteSize::mebibytes(4);
const REMEDY: &str = "Copy the `nsscache` values into a file of their own";

pub type Mapping = BTreeMap<String, Field>;

#[derive(Clone)]
pub struct Field {
    pub place: Place,
    /// Shared with its aliases.
    pub node: Rc<Node>,
}

pub enum Node {
    Null,
    Text(String),
    List(Vec<Rc<Node>>),
    Mapping(Mapping),
}

/// The documents of a file.
pub fn parse(file: &Arc<Path>, text: &str) -> Result<Vec<Rc<Node>>, ConfigError> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        place: Place::new(file, None),
        anchors: HashMap::new(),
        size: 0,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
            first => documents.push(reader.node(first, 0)?.0),
        }
    }
}

/// A node, and how many levels are under it.
type Measured = (Rc<Node>, usize);

struct Reader<'a> {
    parser: Parser<Chars<'a>>,
    /// Of the last event.
    place: Place,
    /// Each with its size.
    anchors: HashMap<usize, (Measured, usize)>,
    /// So far: the bytes of all text, and one for each node.
    size: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event, ConfigError> {
        let next = self.parser.next_token();
        let marker = next
            .as_ref()
            .map_or_else(|error| error.marker(), |(_, marker)| marker);
        self.place.line = Some(marker.line());
        next.map(|(event, _)| event)
            .map_err(|error| self.malformed(error.info()))
    }

    fn malformed(&self, why: &str) -> ConfigError {
        self.refuse(format!("this is not valid YAML: {why}"))
    }

    fn refuse(&self, why: String) -> ConfigError {
        let place = self.place.clone();
        ConfigError::Malformed { place, why }
    }

    fn check_depth(&self, depth: usize) -> Result<(), ConfigError> {
        if depth > MOST_DEPTH {
            return Err(self.refuse(format!(
                "this is nested too deeply, past {MOST_DEPTH} levels. {REMEDY}"
            )));
        }
        Ok(())
    }

    fn grow(&mut self, size: usize) -> Result<(), ConfigError> {
        self.size += size;
        if self.size > LARGEST.bytes() {
            return Err(self.refuse(format!(
                "aliases make these values larger than {LARGEST}. {REMEDY}"
            )));
        }
        Ok(())
    }

    fn node(&mut self, first: Event, depth: usize) -> Result<Measured, ConfigError> {
        let before = self.size;
        self.check_depth(depth)?;
        self.grow(1)?;
        let (node, height, anchor) = match first {
            Event::Alias(anchor) => {
                let known = self.anchors.get(&anchor).cloned();
                let (measured, size) =
                    known.ok_or_else(|| self.malformed("an alias stands within its own anchor"))?;
                self.check_depth(depth + measured.1)?;
                self.grow(size)?;
                return Ok(measured);
            }
            Event::Scalar(text, style, anchor, _) => {
                self.grow(text.len())?;
                let is_null = style == TScalarStyle::Plain
                    && ["", "~", "null", "Null", "NULL"].contains(&&*text);
                (
                    if is_null {
                        Node::Null
                    } else {
                        Node::Text(text)
                    },
                    0,
                    anchor,
                )
            }
            Event::SequenceStart(anchor, _) => {
                let (items, height) = self.children(&Event::SequenceEnd, depth)?;
                (
                    Node::List(items.into_iter().map(|it| it.node).collect()),
                    height,
                    anchor,
                )
            }
            Event::MappingStart(anchor, _) => {
                let (items, height) = self.children(&Event::MappingEnd, depth)?;
                (Node::Mapping(pair_up(&items)), height, anchor)
            }
            _ => return Err(self.malformed("a value is missing")),
        };
        let measured = (Rc::new(node), height);
        self.anchors
            .insert(anchor, (measured.clone(), self.size - before));
        Ok(measured)
    }

    fn children(&mut self, end: &Event, depth: usize) -> Result<(Vec<Field>, usize), ConfigError> {
        let (mut items, mut height) = (Vec::new(), 0);
        loop {
            let event = self.next()?;
            if event == *end {
                return Ok((items, height + 1));
            }
            let place = self.place.clone();
            let (node, below) = self.node(event, depth + 1)?;
            height = height.max(below);
            items.push(Field { place, node });
        }
    }
}

fn pair_up(items: &[Field]) -> Mapping {
    let mut mapping = Mapping::new();
    for pair in items.chunks(2) {
        let [key, value] = pair else { continue };
        match (&*key.node, &*value.node) {
            (Node::Text(name), Node::List(bases)) if name == "<<" => {
                bases.iter().for_each(|base| inherit(&mut mapping, base));
            }
            (Node::Text(name), base) if name == "<<" => inherit(&mut mapping, base),
            (Node::Text(name), _) => {
                let (place, node) = (key.place.clone(), Rc::clone(&value.node));
                mapping.insert(name.clone(), Field { place, node });
            }
            _ => {}
        }
    }
    mapping
}

fn inherit(mapping: &mut Mapping, base: &Node) {
    if let Node::Mapping(base) = base {
        for (name, field) in base {
            mapping.entry(name.clone()).or_insert_with(|| field.clone());
        }
    }
}
