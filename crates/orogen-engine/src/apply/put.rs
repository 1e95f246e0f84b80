//! The `Put` step: a create, an update or a deferred read.

use std::sync::Arc;
use std::time::Instant;

use orogen_addr::DeposedKey;
use orogen_config::ProvisionWhen;
use orogen_plan::{Action, Change, ChangeId, Event, Operation};
use orogen_provider::{RemoteObject, Schema};
use orogen_state::{Intent, IntentId, Mutation, Object};
use orogen_value::{Marks, Str, Value, json};

use super::Applier;
use crate::calls::{self, DiffRequest, Final, Handle, ignore_changes};
use crate::eval::{Configured, Instance, id_of, mark_as_configured};
use crate::walk::Outcome;

/// A pending operation is recorded with this many of its attributes at most, each no longer than this.
const KNOWN_ATTRIBUTES: usize = 24;
const KNOWN_BYTES: usize = 200;

impl<'r> Applier<'_, 'r> {
    pub(super) async fn put(&self, id: ChangeId, instance: &Instance<'r>) -> Outcome {
        let change = &self.plan.changes[id as usize];
        let config = self.eval.configure(instance)?;
        let value = match change.action {
            Action::Read => self.read(change, instance, self.known(instance, config)?).await?,
            _ => self.write(id, instance, config).await?,
        };
        self.eval.settle(instance, value)
    }

    fn known(&self, instance: &Instance<'r>, config: Configured) -> Outcome<Configured> {
        if config.plain.is_wholly_known() {
            return Ok(config);
        }
        let detail = format!(
            "The configuration of {} depends on something that this plan does not create. Plan it too.",
            instance.addr
        );
        Err(self.eval.run.fail_at(&instance.block.header, "Configuration is still unknown", detail))
    }

    async fn read(&self, change: &Change, instance: &Instance<'r>, config: Configured) -> Outcome<Value> {
        let Some((value, mutation)) = self.objects.read_data(instance, change.provider_key.clone(), &config).await?
        else {
            // A check whose data source failed has nothing left to assert.
            return Ok(Value::dynamic());
        };
        self.journal.record(None, vec![mutation])?;
        Ok(value)
    }

    async fn write(&self, id: ChangeId, instance: &Instance<'r>, config: Configured) -> Outcome<Value> {
        let change = &self.plan.changes[id as usize];
        let (run, addr, block) = (&self.eval.run, &change.addr, instance.schema());
        let handle = self.objects.instance_handle(instance, change.provider_key.clone()).await?;
        let is_update = change.action == Action::Update;
        let stored = if is_update { self.journal.state().object(addr, None).cloned() } else { None };
        let prior = stored.as_ref().map(|stored| remote_object(stored, &change.before, &handle.schema));
        let before = if prior.is_some() { change.before.clone() } else { block.null_value() };

        let ignore = &instance.block.lifecycle.ignore_changes;
        let kept = prior.as_ref().zip(stored.as_ref()).map(|(prior, stored)| stored.mark(&prior.state));
        let marked =
            kept.map_or_else(|| config.marked.clone(), |kept| ignore_changes(ignore, block, &kept, &config.marked));
        let effective = self.known(instance, Configured { plain: marked.unmarked_deep(), marked })?;
        let request = DiffRequest {
            prior: prior.clone(),
            config: config.plain,
            effective: effective.plain.clone(),
            ignore: ignore.clone(),
            force_replace: false,
        };
        let (after, shown_config) = (change.after.clone(), effective.marked.clone());
        let answer =
            self.objects.call(&handle, "plan", move |calls| calls.finalize(&request, &after, &shown_config)).await;
        let planned = self.objects.answer(answer, &handle, Some(instance), &[&config.marked, &before])?;

        // What the plan could not know is concealed only as far as the configuration now says.
        let mut concealed = change.after.concealed_paths();
        concealed.retain(|path| change.after.at(path).is_some_and(Value::is_wholly_known));
        let mark = |object: &Value| mark_as_configured(block, object, &effective.marked).conceal(&concealed);
        let shown = mark(&planned.state);
        let secret = [effective.marked.paths_marked(Marks::SENSITIVE), shown.concealed_paths()].concat();
        let same_marks = shown.paths_marked(Marks::SENSITIVE) == before.paths_marked(Marks::SENSITIVE);
        let unchanged =
            prior.as_ref().filter(|prior| prior.state.known_equality(&planned.state) == Some(true)).cloned();
        if unchanged.is_some() && same_marks {
            // What was unknown in the plan has turned out as it was before.
            return Ok(before.conceal(&shown.concealed_paths()));
        }
        let operation = if prior.is_some() { Operation::Update } else { Operation::Create };
        let is_outside = !handle.provider.is_in_process();
        let (intent, began) = self.announce(&handle, operation, is_outside, &shown, &before).await?;
        let (result, diagnostics) = match unchanged {
            // Only the marks change.
            Some(prior) => (Some(Final::Exists(prior)), Default::default()),
            None => {
                let (before, config) = (before.unmarked_deep(), effective.plain.clone());
                self.objects
                    .call(&handle, "apply", move |calls| Some(calls.put(&before, &planned, &config, &secret)))
                    .await
            }
        };
        let called = self.objects.answer((Some(()), diagnostics), &handle, Some(instance), &[&config.marked, &before]);
        let mut value = Value::dynamic();
        let recorded = match result {
            Some(Final::Exists(remote)) => {
                value = mark(&remote.state);
                let mut object = Object::default();
                self.eval.describe_block(instance, &mut object);
                object.sensitive_paths = self.eval.stored_paths(instance, &remote.state, &effective.marked);
                object.memo.concealed_paths = value.concealed_paths();
                object.create_before_destroy = change.action == Action::CreateThenDelete
                    || self.eval.program.node(instance.node).asks_create_before_destroy()
                    || self.forced.includes(instance);
                let is_new = operation == Operation::Create;
                let provisions = is_new && instance.block.provisioners.iter().any(|p| p.when == ProvisionWhen::Create);
                // Until its provisioners have run, an object is not fit for use, even if this process dies.
                object.tainted = provisions || (is_new && called.is_err());
                let encoded =
                    calls::encode(&remote, &handle.schema, object).map_err(|error| error.at(&instance.block.header));
                let recorded = match run.check(encoded).and_then(|object| self.store(id, &handle, intent, object)) {
                    Ok(object) if provisions && called.is_ok() => {
                        self.provision_created(&handle, instance, &value, &object).await
                    }
                    stored => stored.map(drop),
                };
                if called.is_err() || recorded.is_err() {
                    // The object exists all the same, so the state gets the results of its postconditions.
                    run.quietly(|| self.eval.settle(instance, value.clone()));
                }
                recorded
            }
            Some(Final::Unknown) => Ok(()),
            // A provider that is told to stop gives up on its request, which the service may have carried out.
            _ if operation == Operation::Create && run.engine.host.cancel.is_raised() => Ok(()),
            _ => self.journal.record(intent, Vec::new()),
        };
        self.conclude(&handle, operation, &value, began, called.and(recorded)).await?;
        Ok(value)
    }

    /// Records a new or updated object. Before a late delete, the old object is set aside in the same record.
    fn store(&self, id: ChangeId, handle: &Handle, intent: Option<IntentId>, object: Object) -> Outcome<Arc<Object>> {
        let (object, mut mutations) = (Arc::new(object), Vec::new());
        if self.plan.changes[id as usize].action == Action::CreateThenDelete {
            let is_free = |key: &DeposedKey| self.journal.state().object(&handle.addr, Some(*key)).is_none();
            let key = std::iter::repeat_with(DeposedKey::random).find(is_free).unwrap_or_else(DeposedKey::random);
            self.deposed.borrow_mut().insert(id, key);
            mutations.push(Mutation::Depose { addr: handle.addr.clone(), key });
        }
        mutations.push(handle.mutation(Some(Arc::clone(&object))));
        self.journal.record(intent, mutations)?;
        Ok(object)
    }

    async fn provision_created(
        &self,
        handle: &Handle,
        instance: &Instance<'r>,
        value: &Value,
        object: &Object,
    ) -> Outcome {
        instance.set_value(value.clone());
        let provisioners = self.eval.provisioners(instance, value.clone());
        Box::pin(self.provision(&handle.addr, &provisioners, ProvisionWhen::Create)).await?;
        let ready = Object { tainted: false, ..object.clone() };
        self.journal.record(None, vec![handle.mutation(Some(ready.into()))])
    }

    /// Reports an operation's start. If it has an effect outside this process, its intent is made durable first.
    pub(super) async fn announce(
        &self,
        handle: &Handle,
        operation: Operation,
        is_outside: bool,
        object: &Value,
        before: &Value,
    ) -> Outcome<(Option<IntentId>, Instant)> {
        self.eval.run.may_continue()?;
        let intent = if is_outside { Some(self.journal.begin(intent(handle, operation, object)).await?) } else { None };
        let (addr, deposed) = (&handle.addr, handle.deposed);
        self.eval.run.emit(Event::ApplyStart { addr, deposed, operation, id: id_of(before) });
        Ok((intent, Instant::now()))
    }

    /// Reports an operation's end, once its result is written.
    pub(super) async fn conclude(
        &self,
        handle: &Handle,
        operation: Operation,
        object: &Value,
        began: Instant,
        outcome: Outcome,
    ) -> Outcome {
        let (addr, deposed, elapsed) = (&handle.addr, handle.deposed, began.elapsed());
        let outcome = self.journal.make_written().await.and(outcome);
        self.eval.run.emit(match outcome {
            Ok(()) => Event::ApplyComplete { addr, deposed, operation, id: id_of(object), elapsed },
            Err(_) => Event::ApplyErrored { addr, deposed, operation, elapsed },
        });
        outcome
    }
}

/// The plan has already brought `stored` to the current schema, and holds its value.
pub(super) fn remote_object(stored: &Object, value: &Value, schema: &Schema) -> RemoteObject {
    let identity = stored.identity.as_ref().zip(schema.identity.as_ref());
    let identity = identity.and_then(|((_, text), schema)| json::decode(text, schema.block.implied_type()).ok());
    RemoteObject { state: value.unmarked_deep(), private: stored.private.clone(), identity }
}

fn intent(handle: &Handle, operation: Operation, object: &Value) -> Intent {
    let plain = |value: &Value| {
        value.is_wholly_known() && !value.is_null() && value.deep_marks().is_empty() && !value.is_empty()
    };
    let fields = if object.marks().is_empty() { object.fields().unwrap_or_default() } else { &[] };
    let fields = fields.iter().filter(|(_, value)| plain(value));
    let mut known: Vec<(Str, String)> =
        fields.map(|(name, value)| (name.clone(), orogen_syntax::to_source(value))).collect();
    known.retain(|(_, text)| text.len() <= KNOWN_BYTES);
    known.sort_by_key(|(name, _)| !matches!(name.as_str(), "id" | "name"));
    known.truncate(KNOWN_ATTRIBUTES);
    let operation = match operation {
        Operation::Update => orogen_state::Operation::Update,
        Operation::Delete => orogen_state::Operation::Delete,
        Operation::Create | Operation::Read => orogen_state::Operation::Create,
    };
    let provider = handle.provider_config.source.clone();
    Intent { addr: handle.addr.clone(), deposed: handle.deposed, operation, provider, known }
}
