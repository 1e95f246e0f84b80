"""Takes the example in the current directory through tftest. The argument is the binary."""

import os
import sys

import tftest

module = tftest.TerraformTest(os.getcwd(), binary=sys.argv[1])
module.setup(cleanup_on_exit=False)
variables = {"servers": '["only"]'}

plan = module.plan(output=True, tf_vars=variables)
assert plan.variables["release"] == 1
assert plan.resources["terraform_data.network"]["values"]["input"] == "10.0.0.0/16"
server = plan.resource_changes['terraform_data.server["only"]']
assert server["change"]["actions"] == ["create"]

module.apply(tf_vars=variables)
assert module.output()["addresses"] == {"only": "10.0.0.10"}
assert len(module.state_pull().resources) == 2

module.destroy(tf_vars=variables)
assert len(module.state_pull().resources) == 0
