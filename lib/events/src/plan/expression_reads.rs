//! Finds the columns and the fields of `source` that a CEL expression reads.

use std::collections::BTreeMap;

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};

use crate::encode::Metadata;

#[derive(Default)]
pub(super) struct Reads {
    /// True for a column that `has()` asks about, which a table may lack.
    pub columns: BTreeMap<String, bool>,
    pub whole_row: bool,
    pub source: Vec<String>,
    pub whole_source: bool,
}

impl Reads {
    /// `locals` are the variables of the enclosing comprehensions.
    pub fn visit<'a>(&mut self, node: &'a IdedExpr, locals: &mut Vec<&'a str>) -> Result<(), String> {
        let ours = |node: &'a IdedExpr| match &node.expr {
            Expr::Ident(name) if !locals.contains(&name.as_str()) => Some(name.as_str()),
            _ => None,
        };
        let is_null = |node: &IdedExpr| node.expr == Expr::Literal(LiteralValue::Null);
        let children: Vec<&IdedExpr> = match &node.expr {
            Expr::Ident(_) => return ours(node).map_or(Ok(()), |name| self.note(name, None, false)),
            Expr::Select(select) => match ours(&select.operand) {
                Some(name) => return self.note(name, Some(&select.field), select.test),
                None => vec![&select.operand],
            },
            Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
                (operators::INDEX, [row, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }])
                    if ours(row).is_some() =>
                {
                    return self.note(ours(row).unwrap_or_default(), Some(field.inner()), false);
                }
                (operators::EQUALS | operators::NOT_EQUALS, [row, null] | [null, row])
                    if is_null(null) && matches!(ours(row), Some("before" | "after")) =>
                {
                    vec![]
                }
                _ => call.target.as_deref().into_iter().chain(&call.args).collect(),
            },
            Expr::Comprehension(each) => {
                self.visit(&each.iter_range, locals)?;
                let outer = locals.len();
                locals.extend([&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).map(String::as_str));
                for child in [&each.accu_init, &each.loop_cond, &each.loop_step, &each.result] {
                    self.visit(child, locals)?;
                }
                locals.truncate(outer);
                vec![]
            }
            Expr::List(list) => list.elements.iter().collect(),
            Expr::Map(map) => {
                let entries = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                entries.collect()
            }
            Expr::Struct(_) => return Err("builds a message, which CEL has no types for here.".to_owned()),
            Expr::Literal(_) | Expr::Unspecified => vec![],
        };
        children.into_iter().try_for_each(|child| self.visit(child, locals))
    }

    fn note(&mut self, variable: &str, field: Option<&str>, tested: bool) -> Result<(), String> {
        match (variable, field) {
            ("before" | "after", Some(field)) => *self.columns.entry(field.to_owned()).or_default() |= tested,
            ("before" | "after", None) => self.whole_row = true,
            ("source", Some(field)) if Metadata::SOURCE.iter().any(|(name, _)| *name == field) => {
                self.source.push(field.to_owned())
            }
            ("source", Some(field)) => {
                return Err(format!("reads source.{field}, which does not exist. Use a field such as source.table."));
            }
            ("source", None) => self.whole_source = true,
            ("op" | "bool" | "int" | "uint" | "double" | "string" | "bytes" | "list" | "map" | "null_type", None) => {}
            _ => {
                return Err(format!(
                    "reads `{variable}`, but only op, before, after and source exist. Write a column as after.{variable}."
                ));
            }
        }
        Ok(())
    }
}
