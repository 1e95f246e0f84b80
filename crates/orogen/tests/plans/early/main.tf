variable "release" { default = 1 }
variable "size" { default = 3 }
resource "terraform_data" "network" { input = "net-${var.release}" }
resource "terraform_data" "server" {
  count            = var.size
  input            = terraform_data.network.output
  triggers_replace = var.release
  lifecycle { create_before_destroy = true }
}
module "zone" {
  source   = "./m"
  for_each = toset(["a", "r${var.release}"])
  name     = "${each.key}-${terraform_data.server[0].output}"
}
output "names" { value = join(",", [for zone in module.zone : zone.name]) }
