//! Decides whether linear constraints have an integer solution, by Pugh's Omega test.
//!
//! A `System` is a set of equations and inequalities, each a `Row`. `System::solve` eliminates one
//! column after another. An equation removes a column by substitution. Otherwise each lower bound
//! of a column is combined with each upper bound, which gives the *real shadow*. If that is not
//! exact for integers, the solver tries the smaller *dark shadow*, and then the *splinters*: the
//! few cases that lie close to a bound.

use rustc_hash::FxHashMap;

use super::encode::MAX_COLUMNS;
use super::{Budget, GaveUp};
use crate::sum::mul_add;
use crate::value_set::gcd;

/// An arbitrary odd number for each column, for hashing rows.
const WEIGHTS: [u64; MAX_COLUMNS] = {
    let mut weights: [u64; MAX_COLUMNS] = [0x9e37_79b9_7f4a_7c15; MAX_COLUMNS];
    let mut column = 1;
    while column < MAX_COLUMNS {
        weights[column] = weights[column - 1].wrapping_mul(weights[0]);
        column += 1;
    }
    weights
};

/// The constant, then one coefficient for each column.
pub(super) type Row = Vec<i64>;

/// The number 1, then one value for each column, so that a row's value is a dot product.
pub(super) type Point = Vec<i64>;

#[derive(Clone)]
pub(super) struct System {
    pub width: usize,
    pub zero: Vec<Row>,
    pub at_least_zero: Vec<Row>,
}

/// How to recover a column that was eliminated.
enum Eliminated {
    /// The column was substituted. The row gives its earlier value.
    Substituted(usize, Row),
    /// The column may take any value that satisfies the rows.
    Bounded(usize, Vec<Row>),
}

/// A row whose value is known to lie in `0..=slack`.
struct Band {
    row: Row,
    slack: i64,
}

enum Tidied {
    Infeasible,
    Narrowest(Option<Band>),
}

fn evaluate(row: &[i64], point: &[i64]) -> Result<i64, GaveUp> {
    row.iter().zip(point).try_fold(0, |sum, (&a, &b)| mul_add(sum, a, b)).ok_or(GaveUp)
}

fn content(row: &[i64]) -> i64 {
    let mut divisor: i64 = 0;
    for &coefficient in row[1..].iter().filter(|&&coefficient| coefficient != 0) {
        divisor = gcd(coefficient, divisor);
        if divisor == 1 {
            break;
        }
    }
    divisor
}

impl System {
    /// An integer solution, or `None` if there is none.
    pub(super) fn solve(
        mut self,
        budget: &mut Budget,
        depth: u32,
    ) -> Result<Option<Point>, GaveUp> {
        let mut eliminated = Vec::new();
        let mut point = loop {
            budget.spend(1 + self.zero.len() + self.at_least_zero.len())?;
            if let Some(equation) = self.zero.pop() {
                if !self.eliminate_equation(equation, &mut eliminated)? {
                    return Ok(None);
                }
                continue;
            }
            let Tidied::Narrowest(band) = self.tidy()? else { return Ok(None) };
            if !self.zero.is_empty() {
                continue;
            }
            let Some((column, exact)) = self.cheapest_column(|_| true) else {
                break (0..self.width).map(|column| i64::from(column == 0)).collect();
            };
            if !exact {
                match self.solve_inexact(
                    column,
                    band,
                    budget,
                    depth.checked_sub(1).ok_or(GaveUp)?,
                )? {
                    Some(point) => break point,
                    None => return Ok(None),
                }
            }
            eliminated.push(Eliminated::Bounded(column, self.shadow(column, false, budget)?));
        };
        for step in eliminated.iter().rev() {
            match step {
                Eliminated::Substituted(column, row) => point[*column] = evaluate(row, &point)?,
                Eliminated::Bounded(column, rows) => {
                    point[*column] = value_within(*column, rows, &mut point)?.ok_or(GaveUp)?;
                }
            }
        }
        Ok(Some(point))
    }

    /// Rows over the columns that `keep` accepts, which every solution satisfies.
    pub(super) fn project(
        mut self,
        keep: impl Fn(usize) -> bool,
        budget: &mut Budget,
    ) -> Result<Vec<Row>, GaveUp> {
        loop {
            for row in std::mem::take(&mut self.zero) {
                self.at_least_zero.push(row.iter().map(|entry| -entry).collect());
                self.at_least_zero.push(row);
            }
            budget.spend(self.at_least_zero.len())?;
            match self.cheapest_column(|column| !keep(column)) {
                Some((column, _)) => self.shadow(column, false, budget)?,
                None => return Ok(self.at_least_zero),
            };
            if matches!(self.tidy()?, Tidied::Infeasible) {
                return Ok(Vec::new());
            }
        }
    }

    /// Takes one step of Euclid's algorithm on the coefficients, which removes a column once one
    /// of them is a unit. Returns whether the equation can hold.
    fn eliminate_equation(
        &mut self,
        mut row: Row,
        eliminated: &mut Vec<Eliminated>,
    ) -> Result<bool, GaveUp> {
        let divisor = content(&row);
        if divisor == 0 || row[0] % divisor != 0 {
            return Ok(divisor == 0 && row[0] == 0);
        }
        row.iter_mut().for_each(|entry| *entry /= divisor);
        let column = (1..self.width)
            .filter(|&at| row[at] != 0)
            .min_by_key(|&at| row[at].abs())
            .ok_or(GaveUp)?;
        let pivot = row[column];
        let mut replacement: Row = row.iter().map(|entry| -(entry / pivot)).collect();
        replacement[column] = i64::from(pivot.abs() != 1);
        if pivot.abs() != 1 {
            self.zero.push(row);
        }
        for row in
            self.zero.iter_mut().chain(&mut self.at_least_zero).filter(|row| row[column] != 0)
        {
            let factor = std::mem::take(&mut row[column]);
            for (entry, &part) in row.iter_mut().zip(&replacement) {
                *entry = mul_add(*entry, part, factor).ok_or(GaveUp)?;
            }
        }
        eliminated.push(Eliminated::Substituted(column, replacement));
        Ok(true)
    }

    /// Tightens each inequality, keeps the strongest of parallel ones, and compares opposite ones.
    fn tidy(&mut self) -> Result<Tidied, GaveUp> {
        let mut kept: Vec<Row> = Vec::with_capacity(self.at_least_zero.len());
        let mut by_direction =
            FxHashMap::with_capacity_and_hasher(kept.capacity(), Default::default());
        let direction = |row: &Row| {
            // The hash is linear, so a row with negated coefficients has the negated hash.
            let part = |(&entry, weight): (&i64, &u64)| weight.wrapping_mul(entry as u64);
            row[1..].iter().zip(&WEIGHTS).map(part).fold(0u64, u64::wrapping_add)
        };
        let mut directions = Vec::with_capacity(kept.capacity());
        for mut row in self.at_least_zero.drain(..) {
            match content(&row) {
                0 if row[0] < 0 => return Ok(Tidied::Infeasible),
                0 => continue,
                1 => {}
                divisor => row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor)),
            }
            let own = direction(&row);
            let position = *by_direction.entry(own).or_insert(kept.len());
            match kept.get_mut(position) {
                Some(parallel) if parallel[1..] == row[1..] => {
                    parallel[0] = parallel[0].min(row[0])
                }
                _ => {
                    kept.push(row);
                    directions.push(own);
                }
            }
        }
        let mut narrowest: Option<(usize, i64)> = None;
        for (position, (row, own)) in kept.iter().zip(directions).enumerate() {
            let Some(&other) = by_direction.get(&own.wrapping_neg()) else { continue };
            if other < position && row[1..].iter().zip(&kept[other][1..]).all(|(a, b)| *a == -b) {
                match mul_add(row[0], kept[other][0], 1).ok_or(GaveUp)? {
                    ..0 => return Ok(Tidied::Infeasible),
                    0 => self.zero.push(row.clone()),
                    slack if narrowest.is_none_or(|band| slack < band.1) => {
                        narrowest = Some((position, slack))
                    }
                    _ => {}
                }
            }
        }
        let band = narrowest.map(|(position, slack)| Band { row: kept[position].clone(), slack });
        self.at_least_zero = kept;
        Ok(Tidied::Narrowest(band))
    }

    /// The column to eliminate next, and whether its real shadow is exact.
    fn cheapest_column(&self, eligible: impl Fn(usize) -> bool) -> Option<(usize, bool)> {
        let rank = |column: usize| {
            let (mut lower, mut upper, mut most, mut least): (i64, i64, i64, i64) =
                (0i64, 0i64, 0, 0);
            for row in &self.at_least_zero {
                lower += i64::from(row[column] > 0);
                upper += i64::from(row[column] < 0);
                (most, least) = (row[column].max(most), row[column].min(least));
            }
            let roughness = most.min(-least).max(1);
            (lower + upper > 0).then_some((
                roughness > 1,
                lower * upper - lower - upper,
                roughness,
                column,
            ))
        };
        let (inexact, _, _, column): (bool, i64, i64, usize) =
            (1..self.width).filter(|&column| eligible(column)).filter_map(rank).min()?;
        Some((column, !inexact))
    }

    /// Replaces the rows that mention `column` by their pairwise consequences, and returns them.
    /// The dark shadow keeps only the points where an integer is sure to lie between the bounds.
    fn shadow(
        &mut self,
        column: usize,
        dark: bool,
        budget: &mut Budget,
    ) -> Result<Vec<Row>, GaveUp> {
        let bounds: Vec<Row> = self.at_least_zero.extract_if(.., |row| row[column] != 0).collect();
        for lower in bounds.iter().filter(|row| row[column] > 0) {
            for upper in bounds.iter().filter(|row| row[column] < 0) {
                budget.spend(2)?;
                let (a, b) = (lower[column], -upper[column]);
                let common: i64 = if dark { 1 } else { gcd(a, b) };
                let (a, b) = (a / common, b / common);
                let combined =
                    lower.iter().zip(upper).map(|(&l, &u)| mul_add(mul_add(0, l, b)?, u, a));
                let mut row: Row = combined.collect::<Option<_>>().ok_or(GaveUp)?;
                if dark {
                    row[0] = mul_add(row[0], a - 1, 1 - b).ok_or(GaveUp)?;
                }
                self.at_least_zero.push(row);
            }
        }
        Ok(bounds)
    }

    fn solve_inexact(
        self,
        column: usize,
        band: Option<Band>,
        budget: &mut Budget,
        depth: u32,
    ) -> Result<Option<Point>, GaveUp> {
        for dark in [false, true] {
            let mut shadow = self.clone();
            let bounds = shadow.shadow(column, dark, budget)?;
            match shadow.solve(budget, depth)? {
                Some(mut point) => {
                    if let Some(value) = value_within(column, &bounds, &mut point)? {
                        point[column] = value;
                        return Ok(Some(point));
                    }
                }
                None if !dark => return Ok(None),
                None => {}
            }
        }
        // A solution outside the dark shadow lies close to one of the bounds on either side.
        let splinters = [1, -1].map(|side| self.splinters(column, side));
        let cases = |bands: &Vec<Band>| {
            bands
                .iter()
                .fold(0i64, |count, band| count.saturating_add(band.slack).saturating_add(1))
        };
        let fewest = splinters
            .into_iter()
            .chain(band.map(|band| vec![band]))
            .min_by_key(cases)
            .ok_or(GaveUp)?;
        for Band { row, slack } in fewest {
            for distance in 0..=slack {
                let mut case = self.clone();
                let mut equation = row.clone();
                equation[0] = mul_add(equation[0], distance, -1).ok_or(GaveUp)?;
                case.zero.push(equation);
                if let Some(point) = case.solve(budget, depth)? {
                    return Ok(Some(point));
                }
            }
        }
        Ok(None)
    }

    fn splinters(&self, column: usize, side: i64) -> Vec<Band> {
        let largest = i128::from(
            self.at_least_zero.iter().map(|row| -side * row[column]).max().unwrap_or(1).max(1),
        );
        let near = |row: &Row| {
            let own = i128::from(side * row[column]);
            let slack = (own * largest - own - largest).div_euclid(largest);
            (own > 0 && slack >= 0).then(|| Band { row: row.clone(), slack: slack as i64 })
        };
        self.at_least_zero.iter().filter_map(near).collect()
    }
}

/// The value nearest zero for `column` that satisfies `rows` at `point`.
fn value_within(column: usize, rows: &[Row], point: &mut Point) -> Result<Option<i64>, GaveUp> {
    point[column] = 0;
    let (mut min, mut max) = (-i64::MAX, i64::MAX);
    for row in rows {
        let slack = evaluate(row, point)?.div_euclid(row[column].abs());
        if row[column] > 0 {
            min = min.max(-slack);
        } else {
            max = max.min(slack);
        }
    }
    Ok((min <= max).then(|| 0.clamp(min, max)))
}
