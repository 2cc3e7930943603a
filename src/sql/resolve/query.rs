//! Rewrites the clauses of a query, and refuses those that are not supported.

use std::collections::HashSet;

use sqlparser::ast::{
    Distinct, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, Ident, ObjectName, Query,
    Select, SelectItem, SetExpr, SetOperator, SetQuantifier, Spanned, TableAlias, TableFactor, TableWithJoins,
    WildcardAdditionalOptions,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use super::{Calls, Operation, Tables, WindowPart};
use crate::error::suggestion;
use crate::sql::refusal::{At, Refusal};

/// `WITH` names are expanded wherever they are used, which can multiply a short query.
const MAX_READS: usize = 1000;

pub(super) struct Rewriter<'a> {
    pub calls: &'a mut Calls,
    /// The tables, views and `WITH` names that a `FROM` may use, each with the reads that it stands for.
    tables: Vec<(String, usize)>,
    reads: usize,
    /// Every column that was named, in case DataFusion complains of one without saying where.
    pub identifiers: Vec<Ident>,
    pub depth: usize,
    /// The last place that was known, for what has none of its own.
    pub near: At,
}

pub(super) fn named(table: Ident) -> TableFactor {
    TableFactor::Table {
        name: ObjectName::from(vec![table]),
        alias: None,
        args: None,
        with_hints: Vec::new(),
        version: None,
        with_ordinality: false,
        partitions: Vec::new(),
        json_path: None,
        sample: None,
        index_hints: Vec::new(),
    }
}

pub(super) fn select_from(projection: Vec<SelectItem>, relation: TableFactor) -> Result<Box<Query>, Refusal> {
    let mut query = Parser::new(&GenericDialect).try_with_sql("SELECT 1")?.parse_query()?;
    if let SetExpr::Select(select) = &mut *query.body {
        select.select_token.0.span = sqlparser::tokenizer::Span::empty();
        (select.projection, select.from) = (projection, vec![TableWithJoins { relation, joins: Vec::new() }]);
    }
    Ok(query)
}

impl<'a> Rewriter<'a> {
    pub fn new(calls: &'a mut Calls, tables: &Tables) -> Self {
        Self {
            calls,
            tables: tables.iter().map(|(name, _)| (name.clone(), 1)).collect(),
            reads: 0,
            identifiers: Vec::new(),
            depth: 0,
            near: At::default(),
        }
    }

    pub fn finish(self) -> Vec<Ident> {
        self.identifiers
    }

    pub fn at(&self, node: &impl Spanned) -> At {
        At::from(node.span()).or(self.near)
    }

    /// Refuses the first clause that is present.
    fn none_of(&self, clauses: &[(&str, Option<At>)]) -> Result<(), Refusal> {
        clauses.iter().find_map(|(name, at)| Some(at.as_ref()?.or(self.near).unsupported(name))).map_or(Ok(()), Err)
    }

    pub fn query(&mut self, query: &mut Query) -> Result<(), Refusal> {
        let outer_tables = self.tables.len();
        if let Some(with) = &mut query.with {
            self.none_of(&[("WITH RECURSIVE", with.recursive.then(|| with.with_token.0.span.into()))])?;
            for table in &mut with.cte_tables {
                let outer_reads = std::mem::take(&mut self.reads);
                self.query(&mut table.query)?;
                self.tables.push((table.alias.name.value.clone(), std::mem::replace(&mut self.reads, outer_reads)));
            }
        }
        self.body(&mut query.body)?;
        self.tables.truncate(outer_tables);
        let other = !query.locks.is_empty()
            || query.for_clause.is_some()
            || query.settings.is_some()
            || query.format_clause.is_some();
        self.none_of(&[
            ("ORDER BY", query.order_by.as_ref().map(|clause| self.at(clause))),
            ("LIMIT", query.limit_clause.as_ref().map(|clause| self.at(clause))),
            ("FETCH", query.fetch.as_ref().map(|clause| self.at(clause))),
            ("the clause after this query", other.then_some(self.near)),
        ])
    }

    fn body(&mut self, body: &mut SetExpr) -> Result<(), Refusal> {
        self.deeper(|this| match body {
            SetExpr::Select(select) => this.select(select),
            SetExpr::Query(query) => this.query(query),
            SetExpr::SetOperation { op: SetOperator::Union, set_quantifier: SetQuantifier::All, left, right } => {
                this.body(left).and_then(|()| this.body(right))
            }
            SetExpr::SetOperation { op: SetOperator::Union, right, .. } => {
                Err(this.at(&**right).unsupported("UNION without ALL"))
            }
            SetExpr::SetOperation { op, right, .. } => Err(this.at(&**right).unsupported(op)),
            SetExpr::Values(values) => Err(this.at(values).unsupported("VALUES")),
            _ => Err(this.near.unsupported("this kind of query")),
        })
    }

    fn select(&mut self, select: &mut Select) -> Result<(), Refusal> {
        let at = At::from(select.select_token.0.span).or(self.near);
        self.near = at;
        let other = select.top.is_some()
            || select.into.is_some()
            || select.exclude.is_some()
            || select.prewhere.is_some()
            || !(select.lateral_views.is_empty() && select.connect_by.is_empty())
            || !(select.cluster_by.is_empty() && select.distribute_by.is_empty() && select.sort_by.is_empty());
        self.none_of(&[
            ("SELECT without FROM", select.from.is_empty().then_some(at)),
            ("DISTINCT ON", matches!(select.distinct, Some(Distinct::On(_))).then_some(at)),
            ("a WINDOW clause for OVER", select.named_window.first().map(|window| window.0.span.into())),
            ("QUALIFY", select.qualify.as_ref().map(|condition| self.at(condition))),
            ("a clause of this SELECT", other.then_some(at)),
        ])?;
        let joins = select.from.iter_mut().flat_map(|from| {
            std::iter::once(&mut from.relation).chain(from.joins.iter_mut().map(|join| &mut join.relation))
        });
        for (index, relation) in joins.enumerate() {
            // The table's own refusal, as of UNNEST, says more.
            let at = self.at(relation);
            self.relation(relation)?;
            self.none_of(&[("JOIN", (index > 0).then_some(at))])?;
        }
        self.near = at;
        self.items(&mut select.projection)?;
        select.selection.iter_mut().try_for_each(|condition| self.expression(condition))?;
        match &mut select.group_by {
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                if !keys.is_empty() {
                    *keys = std::mem::take(keys)
                        .into_iter()
                        .flat_map(|key| if let Expr::Tuple(keys) = key { keys } else { vec![key] })
                        .collect();
                    keys.iter_mut().try_for_each(|key| self.expression(key))?;
                    keys.push(self.calls.add(Operation::EndOfKeys, at, Vec::new()));
                }
            }
            _ => return Err(at.unsupported("GROUP BY ALL, WITH ROLLUP or WITH CUBE")),
        }
        select.having.iter_mut().try_for_each(|condition| self.expression(condition))
    }

    /// Names each item as Flink would, and no two alike.
    fn items(&mut self, items: &mut [SelectItem]) -> Result<(), Refusal> {
        let mut taken = HashSet::new();
        for (index, item) in items.iter_mut().enumerate() {
            let (expr, wanted) = match item {
                SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
                SelectItem::UnnamedExpr(expr) => {
                    let name = match &*expr {
                        Expr::Identifier(name) => Some(name),
                        Expr::CompoundIdentifier(path) => path.last(),
                        _ => None,
                    };
                    let name = name.map_or_else(|| format!("EXPR${index}"), |name| name.value.clone());
                    (expr, name)
                }
                SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..) => continue,
                SelectItem::ExprWithAliases { .. } => return Err(self.near.unsupported("a list of aliases")),
            };
            self.expression(expr)?;
            let mut candidates = std::iter::once(wanted.clone()).chain((0..).map(|number| format!("{wanted}{number}")));
            let alias = Ident::new(candidates.find(|name| taken.insert(name.clone())).unwrap_or_default());
            *item = SelectItem::ExprWithAlias { expr: std::mem::replace(expr, Expr::Tuple(Vec::new())), alias };
        }
        Ok(())
    }

    fn relation(&mut self, relation: &mut TableFactor) -> Result<(), Refusal> {
        let (name, args, alias) = match relation {
            TableFactor::Table { name, version: Some(_), .. } => {
                return Err(self.at(name).unsupported("FOR SYSTEM_TIME AS OF"));
            }
            TableFactor::Table {
                name,
                args: None,
                sample: None,
                with_hints,
                partitions,
                with_ordinality: false,
                ..
            } if with_hints.is_empty() && partitions.is_empty() => {
                return self.check_table(name);
            }
            TableFactor::Derived { lateral: false, subquery, sample: None, .. } => return self.query(subquery),
            TableFactor::Table { name, args: Some(args), alias, .. } => (name, &mut args.args, alias),
            TableFactor::TableFunction {
                expr: Expr::Function(Function { name, args: FunctionArguments::List(list), .. }),
                alias,
            } => (name, &mut list.args, alias),
            TableFactor::UNNEST { .. } => return Err(self.at(relation).unsupported("UNNEST")),
            TableFactor::Function { .. } | TableFactor::Derived { lateral: true, .. } => {
                return Err(self.at(relation).unsupported("LATERAL"));
            }
            TableFactor::NestedJoin { .. } => return Err(self.at(relation).unsupported("JOIN")),
            _ => return Err(self.near.unsupported("this kind of table in FROM")),
        };
        if !name.to_string().eq_ignore_ascii_case("TUMBLE") {
            return Err(self
                .at(name)
                .unsupported(format_args!("the table function {}", name.to_string().to_uppercase())));
        }
        *relation = self.tumble(self.at(name), std::mem::take(args), alias.take())?;
        Ok(())
    }

    fn check_table(&mut self, name: &ObjectName) -> Result<(), Refusal> {
        let at = self.at(name);
        let table = name.0.first().and_then(|part| part.as_ident()).filter(|_| name.0.len() == 1);
        let table = &table.ok_or_else(|| at.unsupported("a name with a catalog or database"))?.value;
        let Some((_, reads)) = self.tables.iter().rfind(|(known, _)| known == table) else {
            let hint = suggestion(table, self.tables.iter().map(|(known, _)| known.as_str()));
            return Err(at.refuse(format_args!("there is no table or view `{table}`{hint}")));
        };
        self.reads += reads;
        if self.reads > MAX_READS {
            return Err(at.refuse(format_args!("the query reads tables more than {MAX_READS} times")));
        }
        Ok(())
    }

    /// `TUMBLE(TABLE t, DESCRIPTOR(time), size[, offset])` is `t` with three more columns.
    fn tumble(&mut self, at: At, args: Vec<FunctionArg>, alias: Option<TableAlias>) -> Result<TableFactor, Refusal> {
        let usage = || at.refuse("expected TUMBLE(TABLE name, DESCRIPTOR(time column), size [, offset])");
        let mut given: [Option<Expr>; 4] = Default::default();
        for (position, arg) in args.into_iter().enumerate() {
            let (slot, value) = match arg {
                FunctionArg::Unnamed(value) => (Some(position), value),
                FunctionArg::Named { name, arg, .. } => (
                    ["DATA", "TIMECOL", "SIZE", "OFFSET"]
                        .iter()
                        .position(|known| known.eq_ignore_ascii_case(&name.value)),
                    arg,
                ),
                FunctionArg::ExprNamed { .. } => return Err(usage()),
            };
            let (Some(slot), FunctionArgExpr::Expr(value)) = (slot.and_then(|slot| given.get_mut(slot)), value) else {
                return Err(usage());
            };
            *slot = Some(value);
        }
        let [Some(data), Some(Expr::Function(descriptor)), Some(size), offset] = given else { return Err(usage()) };
        let mut input = match data {
            Expr::Prefixed { ref value, .. } if let Expr::Identifier(table) = &**value => named(table.clone()),
            Expr::Subquery(subquery) => TableFactor::Derived { lateral: false, subquery, alias: None, sample: None },
            _ => return Err(usage()),
        };
        self.relation(&mut input)?;
        let FunctionArguments::List(list) = descriptor.args else { return Err(usage()) };
        let [FunctionArg::Unnamed(FunctionArgExpr::Expr(time @ Expr::Identifier(_)))] = &list.args[..] else {
            return Err(usage());
        };
        let mut args: Vec<_> = [time.clone(), size].into_iter().chain(offset).collect();
        args.iter_mut().try_for_each(|arg| self.expression(arg))?;
        let mut items = vec![SelectItem::Wildcard(WildcardAdditionalOptions::default())];
        for (name, part) in
            [("window_start", WindowPart::Start), ("window_end", WindowPart::End), ("window_time", WindowPart::Time)]
        {
            items.push(SelectItem::ExprWithAlias {
                expr: self.calls.add(Operation::Window(part), at, args.clone()),
                alias: Ident::new(name),
            });
        }
        Ok(TableFactor::Derived { lateral: false, subquery: select_from(items, input)?, alias, sample: None })
    }
}
