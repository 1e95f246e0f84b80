//! Evaluates the provisioners that a change will run, only so that the files that they read are noted.

use orogen_config::ProvisionWhen;
use orogen_plan::Change;
use orogen_state::Object;

use super::Planner;
use crate::eval::{Instance, Part, Provisioners};
use crate::program::NodeId;

impl<'r> Planner<'_, 'r> {
    pub(super) fn note_files_of_creation(&self, instance: &Instance<'r>, change: &Change) {
        let block = instance.block;
        // Its siblings are not planned yet, and a resource's whole value is built only once.
        if block.provisioners.is_empty() || !self.eval.program.node(instance.node).siblings.is_empty() {
            return;
        }
        let scope = self.eval.instance_scope(instance).with_self(change.after.clone());
        let provisioners = Provisioners { blocks: &block.provisioners, connection: block.connection.as_ref(), scope };
        self.note_files(Some(instance.node), &provisioners, ProvisionWhen::Create);
    }

    pub(super) fn note_files_of_deletion(&self, node: Option<NodeId>, change: &Change, stored: &Object) {
        if let Some(provisioners) = self.eval.destroy_provisioners(&self.removals, change, stored, change.deposed) {
            self.note_files(node, &provisioners, ProvisionWhen::Destroy);
        }
    }

    /// A failure means nothing yet: the apply may write the file that is missing.
    fn note_files(&self, node: Option<NodeId>, provisioners: &Provisioners<'_, 'r>, when: ProvisionWhen) {
        let _reading = node.map(|node| self.eval.files.read_for(node, Part::Value));
        for block in provisioners.blocks.iter().filter(|block| block.when == when) {
            self.eval
                .run
                .quietly(|| self.eval.provision(block, provisioners.connection, &provisioners.scope).map(drop));
        }
    }
}
