//! Two bodies read as one.

use std::collections::{HashMap, HashSet};

use super::{Attribute, Body, BodySchema, Content, Unexpected, duplicate_argument};
use crate::Diagnostics;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Merge {
    Override,
    Join,
}

#[derive(Debug)]
pub(super) struct MergedBody {
    pub first: Body,
    pub second: Body,
    pub merge: Merge,
}

impl MergedBody {
    pub fn read(
        &self,
        schema: &BodySchema,
        unexpected: Unexpected,
        diagnostics: &mut Diagnostics,
    ) -> (Content, Option<Body>) {
        let (first, first_rest) = self.first.read(schema, unexpected, diagnostics);
        let (second, second_rest) = self.second.read(schema, unexpected, diagnostics);

        let mut blocks = first.blocks;
        if self.merge == Merge::Override {
            let replaced: HashSet<_> = second.blocks.iter().map(|block| block.generated_kind()).collect();
            blocks.retain(|block| !replaced.contains(block.generated_kind()));
        }
        blocks.extend(second.blocks);
        let attributes = self.merge_attributes(first.attributes, second.attributes, diagnostics);

        let rest = (unexpected == Unexpected::Keep).then(|| {
            let second_rest = second_rest.unwrap_or_else(|| self.second.clone());
            first_rest.as_ref().unwrap_or(&self.first).merged(second_rest, self.merge)
        });
        (Content { attributes, blocks }, rest)
    }

    pub fn just_attributes(&self, diagnostics: &mut Diagnostics) -> Vec<Attribute> {
        let first = diagnostics.absorb(self.first.just_attributes());
        let second = diagnostics.absorb(self.second.just_attributes());
        self.merge_attributes(first, second, diagnostics)
    }

    fn merge_attributes(
        &self,
        mut merged: Vec<Attribute>,
        second: Vec<Attribute>,
        diagnostics: &mut Diagnostics,
    ) -> Vec<Attribute> {
        let positions: HashMap<_, _> = merged.iter().enumerate().map(|(at, a)| (a.name.clone(), at)).collect();
        for attribute in second {
            match (positions.get(&attribute.name), self.merge) {
                (None, _) => merged.push(attribute),
                (Some(&at), Merge::Override) => merged[at] = attribute,
                (Some(&at), Merge::Join) => diagnostics.push(duplicate_argument(&attribute, &merged[at])),
            }
        }
        merged
    }
}
