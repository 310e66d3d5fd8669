//! Compiled form to text, with no recursion and only the parentheses that are needed.

use core::fmt::{self, Formatter, Write};

use heapless::Vec;

use super::arithmetic::Binding;
use super::code::{
    AND, ANY_CHARACTER, ANY_RUN, Comparison, Node, OR, Operator, Shape, Term, Terms, Test,
};
use super::words::{Keyword, leading_word};
use super::{Call, Filter, MAX_NESTING, MAX_OPERANDS};
use crate::encoding::Reader;
use crate::notification::{Text, Value};

/// Text that parses to a filter with the same meaning, and to the same code if the parser made it.
impl fmt::Display for Filter<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut open = Vec::<Group, MAX_NESTING>::new();
        let mut reader = Reader(self.0);
        loop {
            let mut node = Node::read(&mut reader).ok_or(fmt::Error)?;
            while let Some(only) = only_child(node) {
                node = only;
            }
            if matches!(node.opcode, AND | OR) && !node.content.is_empty() {
                let is_and = node.opcode == AND;
                let enclosed = !is_and && open.last().is_some_and(|parent| parent.is_and);
                let after = reader.0.len();
                open.push(Group { after: after as u16, is_and, enclosed })
                    .map_err(|_| fmt::Error)?;
                reader = Reader(&self.0[self.0.len() - after - node.content.len()..]);
                write_if(f, enclosed, "(")?;
                continue;
            }
            predicate(f, node)?;
            loop {
                let Some(group) = open.last() else { return Ok(()) };
                if usize::from(group.after) < reader.0.len() {
                    f.write_str(if group.is_and { " AND " } else { " OR " })?;
                    break;
                }
                write_if(f, group.enclosed, ")")?;
                open.pop();
            }
        }
    }
}

/// An `AND` or `OR` whose children are being written.
struct Group {
    /// How many bytes of code follow it.
    after: u16,
    is_and: bool,
    enclosed: bool,
}

fn only_child(node: Node<'_>) -> Option<Node<'_>> {
    let mut reader = Reader(node.content);
    Node::read(&mut reader).filter(|_| matches!(node.opcode, AND | OR) && reader.is_empty())
}

fn write_if(f: &mut Formatter<'_>, wanted: bool, text: &str) -> fmt::Result {
    if wanted { f.write_str(text) } else { Ok(()) }
}

fn predicate(f: &mut Formatter<'_>, node: Node<'_>) -> fmt::Result {
    if let Some(call) = &Call::read(node) {
        return function_call(f, call);
    }
    match node.shape() {
        Shape::And | Shape::Later => f.write_str("TRUE"),
        Shape::Or => f.write_str("FALSE"),
        Shape::Test { name, test, negated } => attribute_test(f, name, test, negated),
        Shape::Compute { comparison, terms, negated } => {
            let (before, between) = comparison_words(comparison, negated);
            f.write_str(before)?;
            arithmetic(f, terms, between)
        }
    }
}

fn function_call(f: &mut Formatter<'_>, call: &Call<'_>) -> fmt::Result {
    let is_bare = call.comparison == Comparison::Equal && call.value == Value::Boolean(true);
    let (before, between) = comparison_words(call.comparison, call.negated);
    let before = if is_bare && call.negated { "NOT " } else { before };
    write!(f, "{before}{}(", Name(call.name.as_str()))?;
    for (position, term) in call.terms.clone().take(call.arguments).enumerate() {
        write_if(f, position > 0, ", ")?;
        match term {
            Term::Attribute(name) => write!(f, "{}", Name(name.as_str()))?,
            Term::Literal(value) => literal(f, value)?,
            Term::Negate | Term::Apply(_) => return Err(fmt::Error),
        }
    }
    f.write_char(')')?;
    if is_bare { Ok(()) } else { f.write_str(between).and_then(|()| literal(f, call.value)) }
}

/// What goes before the left side, and what goes between the sides.
fn comparison_words(comparison: Comparison, negated: bool) -> (&'static str, &'static str) {
    let between = match comparison {
        Comparison::Equal if negated => return ("", " <> "),
        Comparison::Equal => " = ",
        Comparison::Less => " < ",
        Comparison::LessOrEqual => " <= ",
        Comparison::Greater => " > ",
        Comparison::GreaterOrEqual => " >= ",
    };
    (if negated { "NOT " } else { "" }, between)
}

fn attribute_test(
    f: &mut Formatter<'_>,
    attribute: Text<'_>,
    test: Test<'_>,
    negated: bool,
) -> fmt::Result {
    let (name, not) = (Name(attribute.as_str()), if negated { "NOT " } else { "" });
    match test {
        Test::Compare(comparison, value) => {
            let (before, between) = comparison_words(comparison, negated);
            write!(f, "{before}{name}{between}")?;
            literal(f, value)
        }
        Test::In(members) => {
            write!(f, "{name} {not}IN (")?;
            for (position, member) in members.enumerate() {
                write_if(f, position > 0, ", ")?;
                literal(f, member)?;
            }
            f.write_char(')')
        }
        Test::Like(pattern) => {
            write!(f, "{name} {not}LIKE ")?;
            like(f, pattern)
        }
        Test::Matches(topic) => {
            write!(f, "{name} {not}MATCHES ")?;
            quoted(f, Text(topic).as_str(), '\'')
        }
        Test::Present if negated => write!(f, "{name} IS NULL"),
        Test::Present => write!(f, "{name} IS NOT NULL"),
    }
}

struct Name<'a>(&'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if leading_word(self.0) == self.0 && Keyword::find(self.0).is_none() {
            f.write_str(self.0)
        } else {
            quoted(f, self.0, '"')
        }
    }
}

fn quoted(f: &mut Formatter<'_>, text: &str, quote: char) -> fmt::Result {
    f.write_char(quote)?;
    for piece in text.split_inclusive(quote) {
        f.write_str(piece)?;
        if piece.ends_with(quote) {
            f.write_char(quote)?;
        }
    }
    f.write_char(quote)
}

fn literal(f: &mut Formatter<'_>, value: Value<'_>) -> fmt::Result {
    match value {
        Value::Boolean(truth) => f.write_str(if truth { "TRUE" } else { "FALSE" }),
        Value::Integer(integer) => write!(f, "{integer}"),
        // The shortest digits that read back, always with a point or an exponent.
        Value::Double(double) => write!(f, "{double:?}"),
        Value::Text(text) => quoted(f, text.as_str(), '\''),
        Value::Bytes(bytes) => {
            f.write_str("X'")?;
            bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            f.write_char('\'')
        }
        // The checker lets no such literal in.
        Value::Opaque => Err(fmt::Error),
    }
}

fn like(f: &mut Formatter<'_>, pattern: &[u8]) -> fmt::Result {
    let has_escapes = pattern.iter().any(|byte| b"%_".contains(byte));
    f.write_char('\'')?;
    for chunk in pattern.split_inclusive(|&byte| byte >= ANY_CHARACTER) {
        let (plain, wildcard) = match chunk {
            [plain @ .., ANY_RUN] => (plain, "%"),
            [plain @ .., ANY_CHARACTER] => (plain, "_"),
            plain => (plain, ""),
        };
        for character in Text(plain).as_str().chars() {
            write_if(f, character == '\'', "'")?;
            write_if(f, has_escapes && matches!(character, '%' | '_' | '!'), "!")?;
            f.write_char(character)?;
        }
        f.write_str(wildcard)?;
    }
    f.write_str(if has_escapes { "' ESCAPE '!'" } else { "'" })
}

/// Writes both sides of a comparison from their postfix terms.
fn arithmetic(f: &mut Formatter<'_>, mut terms: Terms<'_>, comparison: &str) -> fmt::Result {
    let mut stack = Vec::<Binding, MAX_OPERANDS>::new();
    while let Some(term) = terms.next() {
        let binding = match term {
            Term::Attribute(name) => {
                Lead::of(terms.clone()).write(f, stack.last(), comparison)?;
                write!(f, "{}", Name(name.as_str()))?;
                Binding::Factor
            }
            Term::Literal(value) => {
                Lead::of(terms.clone()).write(f, stack.last(), comparison)?;
                literal(f, value)?;
                Binding::Factor
            }
            Term::Negate => {
                write_if(f, stack.pop() < Some(Binding::Factor), ")")?;
                Binding::Factor
            }
            Term::Apply(operator) => {
                write_if(f, stack.pop() <= Some(operator.binding()), ")")?;
                stack.pop();
                operator.binding()
            }
        };
        stack.push(binding).map_err(|_| fmt::Error)?;
    }
    Ok(())
}

/// What stands in front of a name or a literal, although it comes from terms after it.
struct Lead {
    /// The operator whose right operand starts here. None where a side of the comparison does.
    operator: Option<Operator>,
    /// Signs (1) and opening parentheses (0), the outermost in bit 0. The checker allows 64.
    marks: u64,
    count: u8,
}

impl Lead {
    /// Follows the operand that starts here as it grows, until it is a right operand. A term is
    /// passed once for each operand on the stack, so the whole stays linear.
    fn of(later: Terms<'_>) -> Self {
        let mut lead = Self { operator: None, marks: 0, count: 0 };
        let (mut binding, mut above) = (Binding::Factor, 0);
        for term in later {
            match (term, above) {
                (Term::Attribute(_) | Term::Literal(_), _) => above += 1,
                (Term::Negate, 0) => {
                    lead.enclose_if(binding < Binding::Factor);
                    (lead.marks, lead.count) = (lead.marks << 1 | 1, lead.count + 1);
                    binding = Binding::Factor;
                }
                (Term::Negate, _) => {}
                (Term::Apply(operator), 0) => {
                    lead.enclose_if(binding <= operator.binding());
                    lead.operator = Some(operator);
                    break;
                }
                (Term::Apply(operator), 1) => {
                    lead.enclose_if(binding < operator.binding());
                    (binding, above) = (operator.binding(), 0);
                }
                (Term::Apply(_), _) => above -= 1,
            }
        }
        lead
    }

    fn enclose_if(&mut self, wanted: bool) {
        if wanted {
            (self.marks, self.count) = (self.marks << 1, self.count + 1);
        }
    }

    /// `left` is the operand before this one, if there is any.
    fn write(self, f: &mut Formatter<'_>, left: Option<&Binding>, comparison: &str) -> fmt::Result {
        if let Some(operator) = self.operator {
            write_if(f, left < Some(&operator.binding()), ")")?;
            f.write_str(match operator {
                Operator::Add => " + ",
                Operator::Subtract => " - ",
                Operator::Multiply => " * ",
                Operator::Divide => " / ",
            })?;
        } else {
            write_if(f, left.is_some(), comparison)?;
        }
        (0..self.count)
            .try_for_each(|at| f.write_char(if self.marks >> at & 1 == 1 { '-' } else { '(' }))
    }
}
