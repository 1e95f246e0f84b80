terraform {
  backend "local" {}
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "server" {
  triggers_replace = data.terraform_remote_state.network.outputs.vpc_id
}

output "server_id" {
  value = terraform_data.server.id
}
