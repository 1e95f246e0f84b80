terraform {
  backend "local" {}
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

data "terraform_remote_state" "app" {
  backend = "local"
  config  = { path = "../app/terraform.tfstate" }
}

resource "terraform_data" "zone" {
  input = data.terraform_remote_state.network.outputs.domain
}

resource "terraform_data" "record" {
  input = data.terraform_remote_state.app.outputs.server_id
}
