//! Checks a module's version requirements against the releases whose configurations Orogen reads.

use orogen_addr::Dialect;

use super::Decoder;
use crate::VersionRequirement;

impl Decoder {
    /// One supported release of one of `products` must meet all the requirements, so that a team can keep its pin.
    pub(super) fn check_release(&mut self, requirements: &[VersionRequirement], products: &[Dialect]) {
        let met_by_one = |requirements: &[VersionRequirement]| {
            let mut releases = products.iter().flat_map(|product| product.supported_releases());
            releases.any(|release| requirements.iter().all(|each| each.constraints.allows_module(&release)))
        };
        if met_by_one(requirements) {
            return;
        }
        let summary = format!("Unsupported {} version", self.dialect.product_name());
        let supported = products.iter().map(|product| describe(*product)).collect::<Vec<_>>().join(" and ");
        let unmet: Vec<_> = requirements.iter().filter(|each| !met_by_one(std::slice::from_ref(each))).collect();
        for VersionRequirement { text, span, .. } in &unmet {
            self.error(span, &summary, format!("This module requires {text:?}, and Orogen supports {supported}."));
        }
        if let ([], Some(last)) = (&unmet[..], requirements.last()) {
            let texts = requirements.iter().map(|each| format!("{:?}", each.text)).collect::<Vec<_>>().join(" and ");
            self.error(&last.span, summary, format!("This module requires {texts}, and no release meets them all."));
        }
    }
}

fn describe(product: Dialect) -> String {
    let minors = product.supported_minors();
    format!("{product} 1.{} to 1.{}", minors.start(), minors.end())
}
