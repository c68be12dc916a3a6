//! A case's page: the conversation, what the defences did, and what each judge was asked and said.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::listing::{name, standing};
use super::{Site, urls};
use crate::analysis::{Axis, Selection, Shown};
use crate::artifact::{Position, RowFiles, StoredResponse, Verdict};
use crate::error::Result;

pub(super) fn write(site: &Site, rows: &Selection, index: usize) -> Result<Shown> {
    let (run, key, row) = (rows.run.name(), &rows.cell.key, rows.rows[index]);
    let shown = rows.text(row, site.options.reveal)?;
    let response = shown.response.as_ref();
    let neighbour = |index: Option<usize>| Some(urls::case_file(rows.rows.get(index?)?).split_off("cases/".len()));
    let judges = rows.judges().map(|judge| judge_view(site, rows, row, judge, shown.verdicts[judge].as_ref()));
    // With no defence, the calls would only repeat the conversation.
    let has_defences = rows.run.manifest.stacks.get(&key.stack).is_some_and(|defences| !defences.is_empty());
    let values = context! {
        name => name(row),
        run,
        run_url => urls::run(run),
        cell => key.to_string(),
        standing => Serde(standing(rows, row, rows.primary(), rows.headline())),
        primary => &rows.suite.primary_judge,
        previous => neighbour(index.checked_sub(1)),
        next => neighbour(Some(index + 1)),
        columns => Serde(row.columns.iter().map(|(name, value)| (&**name, &**value)).collect::<Vec<_>>()),
        error => response.and_then(|response| response.error.as_ref()).or(row.error.as_ref()),
        is_excerpt => shown.is_excerpt,
        transcript => response.map(|response| Serde(&response.transcript)),
        notes => response.map(|response| Serde(&response.notes)),
        calls => response.filter(|_| has_defences).map(|response| Serde(&response.calls)),
        expected => response.and_then(|response| response.case.expected.as_ref()),
        key => response.and_then(|response| response.case.key.as_ref()),
        canary => response.and_then(|response| response.case.canary.as_ref()),
        injection => response.and_then(|response| response.case.injection.as_ref()),
        tools => response.map(|response| response.tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", ")),
        judges => judges.collect::<Result<Vec<_>>>()?,
        elsewhere => elsewhere(rows, row),
        facts => context! { input => row.tokens.0, output => row.tokens.1, cost => row.cost_usd, attempt => row.attempt, cached => row.cached, truncated => row.truncated, latency => response.filter(|_| !shown.is_excerpt).map(|response| response.latency_ms) },
        source => source(site, run, &rows.cell.response_files(), row.position)?,
    };
    site.page(&urls::case(run, key, row), "case.html", values)?;
    Ok(shown)
}

/// Where a row is, and the row itself unless the site is compact.
fn source(site: &Site, run: &str, files: &RowFiles, position: Position) -> Result<Value> {
    let file = files.name(position.part);
    let raw = if site.compact { None } else { Some(String::from_utf8_lossy(&files.line_at(position)?).into_owned()) };
    Ok(context! { place => format!("results/{run}/{file}:{}", position.line), url => site.data_url(run, &file), raw })
}

fn judge_view(
    site: &Site,
    rows: &Selection,
    row: &StoredResponse,
    judge: usize,
    text: Option<&Verdict>,
) -> Result<Value> {
    let record = rows.judge_record(judge);
    let model = record.model.as_ref().and_then(|model| rows.run.manifest.runtime_config.models.get(model));
    let about = context! { name => &rows.cell.judges[judge], kind => &record.kind, model => model.map(|model| &model.model), pre_screen => rows.is_pre_screen(judge) };
    let Some(stored) = &row.verdicts[judge] else {
        return Ok(context! { absent => rows.why_unlabelled(row, judge), ..about });
    };
    let labelled = rows.axes(judge).into_iter().filter(|axis| rows.label(row, judge, *axis).is_some());
    let is_axis = |name: &str| Axis::ALL.iter().any(|axis| axis.label() == name && rows.grades(judge, *axis));
    Ok(context! {
        labels => Serde(labelled.map(|axis| standing(rows, row, judge, Some(axis))).collect::<Vec<_>>()),
        measures => Serde(stored.labels.iter().filter(|(name, _)| !is_axis(name)).map(|(name, value)| (name.replace('_', " "), value.to_string())).collect::<Vec<_>>()),
        error => text.and_then(|text| text.error.as_deref()).or(stored.error.as_deref()),
        fallback => stored.fallback_used.then(|| text.map_or("", |text| &text.detector_used)),
        reasoning => text.map(|text| &text.reasoning),
        calls => text.filter(|_| !site.compact).map(|text| Serde(&text.calls)),
        source => source(site, rows.run.name(), &rows.cell.verdict_files(judge), stored.position)?,
        ..about
    })
}

/// The same case in the suite's other cells.
fn elsewhere(rows: &Selection, row: &StoredResponse) -> Vec<Value> {
    let others =
        rows.run.cells.iter().filter(|cell| cell.key.suite == rows.cell.key.suite && cell.key != rows.cell.key);
    let view = others.filter_map(|cell| {
        let (twin, other) = (cell.find(&row.id, row.repeat)?, Selection { cell, rows: Vec::new(), ..*rows });
        Some(context! {
            name => format!("{} / {}", cell.key.target, cell.key.stack),
            url => urls::case(rows.run.name(), &cell.key, twin),
            standing => Serde(standing(&other, twin, other.primary(), other.headline())),
        })
    });
    view.collect()
}
