//! `-generate-config-out` with the AWS provider, which rejects some of what it stores.

use orogen_testkit::servers::Moto;

use crate::configured;

const OBJECTS: &str = r#"
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "main" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}
locals { ids = { aws_vpc = aws_vpc.main.id, aws_subnet = aws_subnet.main.id, aws_dynamodb_table = "locks" } }
output "imports" {
  value = join("", [for type, id in local.ids : "import {\n to = ${type}.main\n id = \"${id}\"\n}\n"])
}
"#;

#[test]
fn a_vpc_a_subnet_and_a_table_validate_and_plan_no_change() {
    let Some(moto) = Moto::start() else { return };
    let provider = format!(
        r#"provider "aws" {{
  region                  = "eu-west-1"
  access_key              = "test"
  secret_key              = "test"
  skip_metadata_api_check = true
  endpoints {{
    dynamodb = {url:?}
    ec2      = {url:?}
    iam      = {url:?}
    sts      = {url:?}
  }}
}}
"#,
        url = moto.url
    );
    let maker = configured(&format!("{provider}{OBJECTS}"));
    maker.run(&["init"]).succeeds();
    maker.run(&["apply", "-auto-approve"]).succeeds();
    let imports = maker.run(&["output", "-raw", "imports"]).succeeds().text();

    let importer = configured(&format!("{provider}{imports}"));
    importer.run(&["init"]).succeeds();
    importer.run(&["plan", "-generate-config-out=generated.tf"]).succeeds();
    importer.run(&["plan"]).succeeds().says("3 to import, 0 to add, 0 to change, 0 to destroy");
}
