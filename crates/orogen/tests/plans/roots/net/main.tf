terraform {
  backend "local" {}
}

variable "release" { default = "1" }

resource "terraform_data" "network" {
  input            = var.release
  triggers_replace = var.release
}

output "release" { value = terraform_data.network.output }
