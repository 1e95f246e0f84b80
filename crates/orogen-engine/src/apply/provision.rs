//! Runs an object's provisioners, one after another.

use orogen_addr::ResourceInstance;
use orogen_config::{OnFailure, ProvisionWhen};
use orogen_plan::Event;
use orogen_syntax::Severity;
use orogen_value::Value;

use super::Applier;
use crate::eval::{Provision, Provisioners, Secrets, locate};
use crate::options::OUTPUT_SUPPRESSED;
use crate::walk::Outcome;

impl<'r> Applier<'_, 'r> {
    pub(super) async fn provision(
        &self,
        addr: &ResourceInstance,
        Provisioners { blocks, connection: shared, scope }: &Provisioners<'_, 'r>,
        when: ProvisionWhen,
    ) -> Outcome {
        let run = &self.eval.run;
        for block in blocks.iter().filter(|block| block.when == when) {
            let Provision { provisioner: runner, config, connection, .. } =
                self.eval.provision(block, *shared, scope)?;
            if let Some(argument) = first_unknown(&config).or_else(|| first_unknown(&connection)) {
                let detail = format!(
                    "The provisioner of {addr} was not run, because {argument} depends on something that this plan \
                     does not create. Plan it too."
                );
                return Err(run.fail_at(&block.header, "Provisioner argument is still unknown", detail));
            }
            self.journal.make_durable().await?;
            let provisioner = block.kind.as_str();
            let conceal = run.engine.host.suppresses_output_of(&config);
            let show = |line: &str| run.emit(Event::ProvisionOutput { addr, provisioner, line });
            run.emit(Event::ProvisionStart { addr, provisioner });
            if conceal {
                show(OUTPUT_SUPPRESSED);
            }
            let plain = (config.unmarked_deep(), connection.unmarked_deep());
            let secrets = Secrets::of(&[&connection]);
            let job = move |output: &(dyn Fn(&str) + Sync)| runner.run(&plain.0, &plain.1, output, conceal);
            let on_line = |line: &str| {
                if !conceal {
                    show(&secrets.hide(line.to_owned()));
                }
            };
            let diagnostics =
                run.timed(provisioner, "provision", Some(addr), run.workers.run_with_output(job, on_line)).await;
            run.emit(Event::ProvisionEnd { addr, provisioner, failed: diagnostics.has_errors() });
            let mut diagnostics = locate(diagnostics, None, Some(&block.header), addr, &[&config, &connection]);
            if block.on_failure == OnFailure::Continue && run.may_continue().is_ok() {
                diagnostics.iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
            }
            run.report(diagnostics)?;
        }
        Ok(())
    }
}

/// The name of an argument that is not wholly known. A provisioner would take it for one that is not set.
fn first_unknown(block: &Value) -> Option<&str> {
    if block.is_wholly_known() {
        return None;
    }
    let argument = block.fields().unwrap_or_default().iter().find(|(_, value)| !value.is_wholly_known());
    Some(argument.map_or("its configuration", |(name, _)| name.as_str()))
}
